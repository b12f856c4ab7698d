package textcall

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// markers open and close a call in the chat templates of common model families.
// They reach the text when a server fails to parse the call, or does not try.
var markers = []struct{ open, close string }{
	{"<tool_call>", "</tool_call>"},
	{"<toolcall>", "</toolcall>"},
	{"<function_call>", "</function_call>"},
	{"<functioncall>", "</functioncall>"},
	{"<tool_use>", "</tool_use>"},
	{"[TOOL_CALLS]", "</s>"},
	{"[TOOL_REQUEST]", "[END_TOOL_REQUEST]"},
	{"<|python_tag|>", "<|eom_id|>"},
	{"<|tool_call|>", "<|/tool_call|>"},
	{"<|tool_call>", "<tool_call|>"},
	{"<|tool_call_begin|>", "<|tool_call_end|>"},
	{"<|tool_call_start|>", "<|tool_call_end|>"},
	{"<|START_ACTION|>", "<|END_ACTION|>"},
	{"<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"},
	{"<start_function_call>", "<end_function_call>"},
	{"to=functions.", "<|call|>"},
}

// template reads what a marker opens. That runs to its closer, or else to the
// next call or the end of the text.
func (s scanner) template(i int) ([]Call, int) {
	if c := s.text[i]; c != '<' && c != '[' && !s.has(i, "to=") {
		return nil, 0
	}
	for _, m := range markers {
		body := i + len(m.open)
		if body > len(s.text) || !strings.EqualFold(s.text[i:body], m.open) {
			continue
		}
		next := s.until(s.index(body, s.text[i:body]))
		inner := s.until(next.index(body, m.close))
		inner.marked = true
		end := min(len(inner.text)+len(m.close), len(next.text))
		if strings.TrimSpace(inner.text[body:]) == "[]" { // a list of no calls
			return nil, end
		}
		calls := inner.markup(i, body)
		for j := range calls {
			calls[j].Marked, calls[j].Template = true, true
		}
		calls[0].Start, calls[len(calls)-1].End = i, end
		return calls, end
	}
	return nil, 0
}

// templateHead matches a tool's name between a template's own tokens, up to its arguments.
var templateHead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:function<｜tool▁sep｜>|call:)?([\w.-]+)(?::\d+)?(?:\s|\[ARGS\]|\[CALL_ID\]\w+|<[|｜][^<>]*>|json|code|` + "```" + `)*`)
})

// markup reads the rest of the text, from body, as the inside of markup that
// says it is a call. It returns at least one.
func (s scanner) markup(start, body int) []Call {
	var name string
	if m := templateHead().FindStringSubmatch(s.text[body:min(body+256, len(s.text))]); m != nil {
		at := body + len(m[0])
		if s.has(at, "{") || s.has(at, "<arg_key>") {
			name = s.tool(m[1])
		}
		if v, whole := s.literal(at); name != "" && whole && s.skip(v.end, space+"`") == len(s.text) {
			return []Call{{Tool: name, Args: v.json, Start: start, End: len(s.text), Parsed: true}}
		}
		if members, ok := s.children(at); name != "" && ok {
			return []Call{{Tool: name, Args: object(members), Start: start, End: len(s.text), Parsed: true}}
		}
	}
	if members, ok := s.children(body); ok {
		if tool, args, ok := s.callIn(members); ok {
			return []Call{{Tool: tool, Args: args, Start: start, End: len(s.text), Parsed: true}}
		}
	}
	calls := s.scan(body)
	if len(calls) > 0 && !slices.ContainsFunc(calls, func(c Call) bool { return !c.Parsed }) && s.covered(body, calls) {
		return calls
	}
	// What was read is kept, but something beside it was not.
	if len(calls) > 0 && !calls[0].Parsed {
		name = cmp.Or(name, calls[0].Tool)
	}
	calls = slices.DeleteFunc(calls, func(c Call) bool { return !c.Parsed })
	if len(calls) > 0 {
		start = calls[len(calls)-1].End
	}
	unread := s.unparsed(cmp.Or(name, FirstTool(s.text[start:], s.tools)), start, len(s.text))
	if len(calls) > 0 {
		unread.Args = s.text[body:]
	}
	return append(calls, unread)
}

// covered reports whether the text from i has no quoted value outside the calls.
func (s scanner) covered(i int, calls []Call) bool {
	for _, c := range calls {
		if c.Start > i && strings.ContainsAny(s.text[i:c.Start], `"@`) {
			return false
		}
		i = max(i, c.End)
	}
	return !strings.ContainsAny(s.text[i:], `"@`)
}
