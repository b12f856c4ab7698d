// Package textcall finds the actions that a model wrote into its text: ReAct
// steps, the markup of chat templates, XML, JSON and code. Call [Find].
package textcall

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

// MaxCalls bounds the calls that [Find] returns.
const MaxCalls = 256

// A Call is an action that a model wrote into its text.
type Call struct {
	// Tool is "" if it cannot be told, as for a block of shell or code that
	// calls no tool by name.
	Tool string
	// Args is a JSON object where the arguments could be read, else their text.
	// An argument without a name takes it from the tool's schema, or is named
	// "arg0", "arg1" and so on.
	Args string
	// Start and End are its bytes in the text.
	Start, End int
	// Parsed is set if Tool and Args were read in full.
	Parsed bool
	// Marked is set if it has an action's markup, or if the text holds nothing
	// but calls. Otherwise it stands among prose, and may be a quotation.
	Marked bool
	// Template is set if the markup is that of a chat template, such as
	// <tool_call>, which the model's server should have turned into a call.
	Template bool
}

// Find returns the calls in text, in order. They overlap only where a block of
// code that was not read in full is followed by the calls that were read in it.
// A final answer is no call. The tools on offer, if known, help to tell a call
// from data.
//
// Find takes time in proportion to the text. If there is too much to read, the
// last call is the rest of the text, not parsed.
func Find(text string, tools []trace.Tool) []Call {
	if !strings.ContainsAny(text, "<[{(:`~=") {
		return nil
	}
	budget := 32*len(text) + 4096
	calls := scanner{text: text, tools: tools, budget: &budget}.scan(0)
	if len(calls) > MaxCalls {
		calls = append(calls[:MaxCalls-1], rest(text, calls[MaxCalls-1].Start))
	}
	if len(calls) > 0 && onlyCalls(text, calls) {
		for i := range calls {
			calls[i].Marked = true
		}
	}
	return slices.DeleteFunc(calls, func(c Call) bool { return c.Parsed && isAnswer(c.Tool) })
}

// A scanner reads a text. To read a part, it is copied with the end cut off,
// so that offsets stay those of the whole.
type scanner struct {
	text   string
	tools  []trace.Tool
	budget *int // bytes that may still be looked at
	marked bool // inside a template's markup, where any name is a tool's
	depth  int
}

// maxDepth bounds the nesting of blocks and of values.
const maxDepth = 32

// until returns a scanner for the part of the text that ends at end.
func (s scanner) until(end int) scanner {
	s.text = s.text[:end]
	s.depth++
	return s
}

func (s scanner) scan(from int) []Call {
	var calls []Call
	for i := from; i < len(s.text) && len(calls) <= MaxCalls; {
		if *s.budget--; *s.budget < 0 || s.depth > maxDepth {
			return append(calls, rest(s.text, i))
		}
		found, end := s.read(i, from)
		calls = append(calls, found...)
		i = max(end, i+1)
	}
	return calls
}

// read tries each form that can begin at i. Like the readers that it calls, it
// returns the calls there and where to go on, or 0 if the form is not there.
func (s scanner) read(i, from int) ([]Call, int) {
	if i == from || s.text[i-1] == '\n' {
		if calls, end := s.react(i); end > 0 {
			return calls, end
		}
	}
	if calls, end := s.template(i); end > 0 {
		return calls, end
	}
	switch c := s.text[i]; {
	case c == '<':
		return s.xml(i)
	case c == '{':
		return s.json(i)
	case c == '`' || c == '~':
		return s.fence(i)
	case isLetter(c):
		return s.bare(i, from)
	}
	return nil, 0
}

// index returns where sub next begins at or after i, or the end of the text.
func (s scanner) index(i int, sub string) int {
	n := strings.Index(s.text[i:], sub)
	if n < 0 {
		n = len(s.text) - i
	}
	*s.budget -= n
	return i + n
}

// skip returns the first place at or after i that holds none of the bytes in set.
func (s scanner) skip(i int, set string) int {
	from := i
	for i < len(s.text) && strings.IndexByte(set, s.text[i]) >= 0 {
		i++
	}
	*s.budget -= i - from
	return i
}

const space = " \t\r\n"

func (s scanner) has(i int, prefix string) bool { return strings.HasPrefix(s.text[i:], prefix) }

// unparsed returns the call of a tool whose arguments could not be read.
func (s scanner) unparsed(tool string, start, end int) Call {
	return Call{Tool: tool, Args: s.text[start:end], Start: start, End: end}
}

// broken returns a call that cannot be read past failed. It takes the rest of
// that paragraph.
func (s scanner) broken(tool string, start, failed int) ([]Call, int) {
	end := s.index(failed, "\n\n")
	return []Call{s.unparsed(tool, start, end)}, end
}

func rest(text string, start int) Call {
	return Call{Args: text[start:], Start: start, End: len(text)}
}

// onlyCalls reports whether a text has no prose: it is one JSON document, or
// has only punctuation and fences beside its calls.
func onlyCalls(text string, calls []Call) bool {
	var outside strings.Builder
	end := 0
	for _, c := range calls {
		outside.WriteString(text[end:max(end, c.Start)])
		end = max(end, c.End)
	}
	outside.WriteString(text[end:])
	if !strings.ContainsFunc(withoutFences(outside.String()), unicode.IsLetter) {
		return true
	}
	body := strings.TrimSpace(withoutFences(text))
	budget := len(body)
	v, ok := scanner{text: body, budget: &budget}.literal(0)
	return ok && v.end == len(body) && gjson.Parse(v.json).Type == gjson.JSON
}

func withoutFences(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "```") || len(strings.Fields(line)) > 1 {
			b.WriteString(line)
		}
	}
	return b.String()
}
