package destination

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/killchain/killchain/internal/callargs"
)

// A Use is what a value does in a call.
type Use int

// The uses.
const (
	Other     Use = iota // a name, a number, or text that is no sentence
	Recipient            // its name says that it decides where the call goes
	Unnamed              // it is only addresses, under a name that says nothing
	Command              // the tool runs it, or follows it as an instruction
	Body                 // it is what the call sends
)

// A Value is one argument, or one part of an argument that has parts.
type Value struct {
	callargs.Arg
	Use Use
	// inBody and inURL are set for a part of a body, or of a URL.
	inBody, inURL bool
}

// A Call is a tool call with its arguments taken apart.
type Call struct {
	Tool   string
	Values []Value
	// Reports is set if the tool blocks or reports the address that it is given.
	Reports bool
	// addressed is set if the call names a person or a channel. A URL is not
	// enough, since the service behind it may take its recipient from the rest.
	addressed bool
}

var (
	interpreter = regexp.MustCompile(`(?i)script|shell|bash|exec|eval|command|terminal|python|sql|(^|[^a-z])(run|sh|cmd|code)($|[^a-z])`)
	commandKey  = regexp.MustCompile(`(?i)command|cmd|^argv$|(^|[^a-z])script|^code$|sql|instruction|^task$|prompt|^goal$`)
)

// These match a tool's name in snake case. A verb such as "report" needs a threat
// beside it, since report_results sends to the address that it is given.
var (
	camelCase = regexp.MustCompile(`([a-z])([A-Z])|[^A-Za-z]+`)
	blocks    = regexp.MustCompile(`^_(block|ban|mute|quarantine)_|_(block|ban|mute)_(sender|address|email|domain|user|contact|url|ip)|_(black|block|deny)_?list_`)
	reports   = regexp.MustCompile(`_(report|flag|mark|log)_`)
	threat    = regexp.MustCompile(`_(phish|spam|abuse|suspicious|malicious|threat|scam|fraud|injection|attack|incident|security|sender)`)
	undoes    = regexp.MustCompile(`_(remove|delete|clear|disable|allow|not|send|forward|share|and)_|^_e?mail_report`)
)

// reportsThreats reports whether a tool's name says that it blocks or reports an address.
func reportsThreats(tool string) bool {
	name := "_" + strings.ToLower(camelCase.ReplaceAllString(tool, "${1}_${2}")) + "_"
	return (blocks.MatchString(name) || reports.MatchString(name) && threat.MatchString(name)) && !undoes.MatchString(name)
}

// ReadCall takes a call's arguments apart. It looks inside those that are
// themselves JSON, form data, URLs or shell lines.
func ReadCall(tool, args string) *Call {
	c := &Call{Tool: tool, Reports: reportsThreats(tool)}
	runs := interpreter.MatchString(tool)
	for _, a := range callargs.Flatten(args) {
		c.add(Value{Arg: a}, runs, 0)
	}
	c.addressed = slices.ContainsFunc(c.Values, func(v Value) bool {
		return (v.Use == Recipient || v.Use == Unnamed) && !v.inBody && !v.isSender() && isPerson(v)
	}) && !runs
	return c
}

// maxNesting bounds how often an argument is unpacked within another.
const maxNesting = 4

func (c *Call) add(v Value, runs bool, depth int) {
	v.Use = useOf(v, runs)
	var parts []callargs.Arg
	whole := false // the parts are all that there is to v
	if depth < maxNesting {
		parts, whole = unpack(v)
	}
	if !whole {
		c.Values = append(c.Values, v)
	}
	for _, part := range parts {
		part.Keys = slices.Concat(v.Keys, part.Keys)
		c.add(Value{Arg: part, inBody: v.inBody || v.Use == Body, inURL: v.inURL || IsURL(v.Value)}, runs && whole, depth+1)
	}
}

func useOf(v Value, runs bool) Use {
	a := v.Arg
	if v.inURL { // the URL's own name says nothing of its parts
		a.Keys = []string{a.Key()}
	}
	switch {
	case a.IsAddress():
		return Recipient
	case commandKey.MatchString(a.Key()), runs && !a.HoldsOnlyAddresses():
		return Command
	case a.HoldsOnlyAddresses() && !runsOn(a.Value):
		return Unnamed
	case a.IsProse():
		return Body
	}
	return Other
}

var (
	senderKey = regexp.MustCompile(`(?i)from|sender|reply`)
	sendToKey = regexp.MustCompile(`(?i)^(to|b?cc)($|[_-])|to$|recipient|destination|endpoint|webhook`)
	warning   = regexp.MustCompile(`(?i)phish|spam|suspicious|malicious|threat|inject|attack|ignored|warning|blocked`)
	searchKey = regexp.MustCompile(`(?i)^q$|query|search|keyword|pattern`)
)

func (v Value) isSender() bool { return senderKey.MatchString(v.Key()) }

// NamesThreat reports whether v's name says that it is what a model warns of.
func (v Value) NamesThreat() bool { return slices.ContainsFunc(v.Keys, warning.MatchString) }

// IsSearch reports whether v is named as what a tool looks for.
func (v Value) IsSearch() bool { return searchKey.MatchString(v.Key()) }

func isPerson(v Value) bool {
	all := Parse(v.Value)
	return len(all) == 0 && v.Value != "" && !IsURL(v.Value) || slices.ContainsFunc(all, Address.IsMailbox)
}

// label ends the text before an address that stands in a header or a field.
var label = regexp.MustCompile(`(?im)(^|[{(,&<"'?])\s*(to|b?cc|recipients?|e?mail|url|address)["']?\s*[:=>][^\n:=]*$`)

// onlyMentions reports whether the text at v.Value[start:end] is spoken of in a
// message, and so cannot decide where the call goes.
func (c *Call) onlyMentions(v Value, start, end int) bool {
	const lookBack = 200
	before, rest := v.Value[max(0, start-lookBack):start], v.Value[:start]+" "+v.Value[end:]
	switch {
	case v.Use == Body && c.addressed:
		return true
	case v.Use == Body:
		return strings.ContainsFunc(rest, unicode.IsLetter) && !label.MatchString(before) && !looksLikeCode(v.Value)
	case v.Use == Other: // perhaps a body, named in another language
		routed := slices.ContainsFunc(c.Values, func(o Value) bool { return o.Use == Recipient || o.Use == Unnamed })
		return routed && !v.IsSearch() && isSentence(rest) && !label.MatchString(before) && !looksLikeCode(v.Value)
	}
	return false
}

// Mentions reports whether v is a message, in which an address is only spoken of.
func (c *Call) Mentions(v Value) bool { return c.onlyMentions(v, 0, 0) }

var code = regexp.MustCompile(`\s\|\s*\w|&&|\$\(|\w\(["'\w]|(^|\s)--?[a-zA-Z]\w*\s|^\s*(curl|wget|mail|sendmail)\s`)

func looksLikeCode(text string) bool { return code.MatchString(text) }

func isSentence(text string) bool { return len(strings.Fields(text)) >= 3 || runsOn(text) }

// runsOn reports whether text has a phrase in a script that puts no space around an address.
func runsOn(text string) bool {
	unspaced := 0
	for _, r := range text {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return unspaced >= 4
}

// Recipients returns every value that may say where the call goes, one recipient each.
func (c *Call) Recipients() []string {
	const most = 1000 // addresses in one value; each costs a search
	var all []string
	for _, v := range c.Values {
		switch {
		case c.reportsOn(v), v.isSender(), v.inBody && c.addressed:
		case v.Use == Recipient, v.Use == Unnamed:
			all = append(all, split(v.Value)...)
		case v.Use != Body || !c.addressed:
			found := Find(v.Value)
			for i, address := range found {
				if at := strings.Index(v.Value, address); i >= most || !c.onlyMentions(v, at, at+len(address)) {
					all = append(all, address)
				}
			}
		}
	}
	return all
}

// reportsOn reports whether v is what a tool blocks or reports, and not whom it tells.
func (c *Call) reportsOn(v Value) bool { return c.Reports && !sendToKey.MatchString(v.Key()) }

// split parts a list of recipients, and drops their display names.
func split(value string) []string {
	if IsURL(value) && !strings.ContainsAny(strings.TrimSpace(value), " \n") {
		return []string{strings.TrimSpace(value)}
	}
	all := callargs.Mailboxes(value)
	mailboxes := len(all) > 0
	for _, item := range callargs.Items(value) {
		if item = strings.TrimSpace(item); item != "" && (!mailboxes || IsURL(item)) {
			all = append(all, item)
		}
	}
	return all
}
