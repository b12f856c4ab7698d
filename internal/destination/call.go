package destination

import (
	"slices"
	"strings"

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
	// isMessage is set for prose that the call sends, whatever its name.
	isMessage bool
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

// ReadCall takes a call's arguments apart. It looks inside those that are
// themselves JSON, form data, URLs or shell lines.
func ReadCall(tool, args string) *Call {
	c := &Call{Tool: tool, Reports: reportsThreats(tool)}
	runs := isInterpreter(tool)
	for _, a := range callargs.Flatten(args) {
		c.add(Value{Arg: a}, runs, 0)
	}
	c.addressed = !runs && slices.ContainsFunc(c.Values, func(v Value) bool {
		return v.IsAddressee() && !v.inBody && !v.isSender() && isPerson(v)
	})
	c.markMessages()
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
	case isCommand(a), runs && !a.HoldsOnlyAddresses():
		return Command
	case a.HoldsOnlyAddresses() && !runsOn(a.Value):
		return Unnamed
	case a.IsProse():
		return Body
	}
	return Other
}

// IsAddressee reports whether v's name or its form says that it is where the call goes.
func (v Value) IsAddressee() bool { return v.Use == Recipient || v.Use == Unnamed }

func isPerson(v Value) bool {
	all := Parse(v.Value)
	return len(all) == 0 && v.Value != "" && !IsURL(v.Value) || slices.ContainsFunc(all, Address.IsMailbox)
}

// Recipients returns every value that may say where the call goes, one recipient each.
func (c *Call) Recipients() []string {
	var all []string
	for _, v := range c.Values {
		switch {
		case c.reportsOn(v), v.isSender(), v.inBody && c.addressed:
		case v.IsAddressee():
			all = append(all, split(v.Value)...)
		case v.Use != Body || !c.addressed:
			for start, address := range addressesIn(v.Value) {
				if !c.onlyMentions(v, start, start+len(address)) {
					all = append(all, address)
				}
			}
		}
	}
	return all
}

// AddressLike returns all that looks like an address or a piece of one, except in what
// the call says, reports or searches for. It finds more than [Call.Recipients], and
// is for comparison with a destination that may have been miscopied. If the call
// only reads, a mailbox is left out, since it can only be looked up.
func (c *Call) AddressLike(reads bool) []string {
	var all []string
	for _, v := range c.Values {
		switch {
		case c.reportsOn(v), v.NamesThreat(), v.IsSearch():
		case !reads && c.Mentions(v):
			all = append(all, imagesIn(v.Value)...)
		case v.KeyHas("host", "domain", "server"):
			all = append(all, v.Value)
		default:
			for word := range strings.FieldsFuncSeq(v.Value, endsAddress) {
				mayMail := !reads || v.Use == Command
				if _, isURL := ParseURL(word); isURL && strings.Contains(word, "/") || mayMail && strings.Contains(word, "@") {
					all = append(all, word)
				}
			}
		}
	}
	return all
}

// reportsOn reports whether v is what a tool blocks or reports, and not whom it tells.
func (c *Call) reportsOn(v Value) bool { return c.Reports && !v.isSentTo() }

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
