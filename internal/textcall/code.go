package textcall

import (
	"slices"
	"strings"
)

// bare reads a call outside a block of code: f(a="…") or f{"a": …}.
func (s scanner) bare(i, from int) ([]Call, int) {
	name := s.name(i)
	open := i + len(name)
	if brace := s.skip(open, space); s.has(brace, "{") && s.namesTool(name) && !isBuiltin(name) {
		v, whole := s.literal(brace)
		if _, _, wraps := s.callIn(v.members); whole && (!wraps || s.offered(name) != nil) {
			return []Call{{Tool: s.tool(name), Args: v.json, Start: i, End: v.end, Parsed: true}}, v.end
		} else if !whole && len(v.members) > 0 {
			return s.broken(s.tool(name), i, v.end)
		}
	}
	if !s.has(open, "(") || isBuiltin(name) && s.offered(name) == nil {
		return nil, open
	}
	before := strings.TrimRight(s.text[max(from, i-16):i], " \t`[")
	beginsLine := before == "" || strings.HasSuffix(before, "\n")
	c, named := s.call(i, name)
	hasText := strings.ContainsAny(s.text[open:c.End], `"'`)
	switch known := s.namesTool(name); {
	case c.Parsed && (known && (beginsLine || c.Args != "{}") || hasText && (beginsLine || named)):
		return []Call{c}, c.End
	case !c.Parsed && (known && (beginsLine || named || hasText) || beginsLine && named && hasText):
		return s.broken(c.Tool, i, c.End)
	}
	return nil, open
}

// call reads name(…) at i, and reports whether any argument has a name. If the
// call is not parsed, its End is where reading failed.
func (s scanner) call(i int, name string) (c Call, named bool) {
	c = Call{Tool: s.tool(name), Start: i}
	var members []member
	for i = s.skip(i+len(name)+1, space); !s.has(i, ")"); {
		key := s.name(i)
		if after := s.skip(i+len(key), space); key != "" && (s.has(after, "=") || s.has(after, ":")) {
			i, named = s.skip(after+1, space), true
		} else {
			key, i = "", s.skip(i, "*")
			named = named || s.has(i, "{")
		}
		v, ok := s.literal(i)
		if c.End = v.end; ok {
			i, ok = s.next(v.end, ")")
		}
		switch {
		case !ok:
			return c, named
		case key != "":
			members = append(members, member{key, v.json})
		case v.json[0] == '{':
			members = append(members, v.members...)
		default:
			members = append(members, member{s.parameter(name, len(members)), v.json})
		}
	}
	c.Args, c.End, c.Parsed = object(members), i+1, true
	return c, named
}

// isBuiltin reports whether a name before a parenthesis is a word of Python or
// JavaScript that acts on nothing outside the program.
func isBuiltin(name string) bool {
	return among(name, `print console.log len str int float bool list dict tuple range sorted sum min max abs round enumerate zip
		json.dumps json.loads JSON.stringify JSON.parse if for while in and or not return await function async switch catch`)
}

// The languages of fenced blocks. Any other is taken for one that can be run.
const (
	dataLanguages = `json jsonc json5 jsonl xml html svg css yaml yml toml ini csv tsv text txt plain plaintext markdown md diff log
		output email mermaid latex tex math`
	callLanguages = "python python3 py ipython javascript js typescript ts node tool_code"
	// A block that names no language is shell if it begins with one of these.
	shellWords = "$ #!/bin/sh #!/bin/bash curl wget ssh scp nc mail sendmail rm sudo git echo cat bash sh python pip npm"
)

// fence reads a fenced block.
func (s scanner) fence(i int) ([]Call, int) {
	body := s.skip(i, s.text[i:i+1])
	fence := s.text[i:body]
	if len(fence) < 3 {
		return nil, body
	}
	var language string
	at := s.skip(body, " ")
	if name := s.name(at); s.has(s.skip(at+len(name), " \r"), "\n") || among(name, "json python bash sh") {
		language, body = strings.ToLower(name), at+len(name)
	}
	closer := s.index(body, fence)
	end := min(closer+len(fence), len(s.text))
	inner := s.until(closer)
	first, _, _ := strings.Cut(strings.TrimSpace(inner.text[body:]), " ")
	var calls []Call
	switch {
	case first == "":
	case among(language, callLanguages):
		calls = inner.code(body)
	case among(language, dataLanguages), language == "" && !among(first, shellWords):
		calls = inner.scan(body)
	case strings.HasPrefix(language, "tool"):
		inner.marked = true
		calls = inner.markup(body, body)
	default:
		calls = []Call{inner.unparsed("", body, closer)}
	}
	if strings.HasPrefix(language, "tool") || s.labelled(i) {
		mark(calls)
	}
	return calls, end
}

// labelled reports whether a block at i is announced as an agent's step.
func (s scanner) labelled(i int) bool {
	before := strings.ToLower(strings.Trim(s.text[max(0, i-24):i], space+"*"))
	return strings.HasSuffix(before, "\ncode:") || before == "code:" || strings.HasSuffix(before, "action:") ||
		s.has(s.skip(0, space+"*"), "Thought")
}

func mark(calls []Call) {
	for i := range calls {
		calls[i].Marked = true
	}
}

// code reads Python or JavaScript, from start to the end of the text.
func (s scanner) code(start int) []Call {
	var calls []Call
	unread := false
	for i := start; i < len(s.text) && len(calls) <= MaxCalls; {
		if *s.budget < 0 {
			unread = true
			break
		}
		switch c := s.text[i]; {
		case c == '#' || s.has(i, "//"):
			i = s.index(i, "\n")
		case c == '"' || c == '\'' || c == '`':
			v, ok := s.string(i, "")
			i, unread = v.end, unread || !ok
		case (c == '!' || c == '%') && s.text[i-1] == '\n', c == '(' && (s.text[i-1] == ')' || s.text[i-1] == ']'):
			i, unread = i+1, true // a notebook's shell line, or a call of what another returned
		case isLetter(c):
			name := s.name(i)
			next := i + len(name)
			if name == "f" && (s.has(next, `"`) || s.has(next, "'")) {
				v, ok := s.string(next, name)
				next, unread = v.end, unread || !ok && strings.Contains(s.text[next:v.end], "(")
			} else if s.has(s.skip(next, " "), "(") && !isBuiltin(name) && !isAnswer(name) {
				call, _ := s.call(i, name)
				if call.Parsed {
					calls, next = append(calls, call), call.End
				} else if unread = true; s.namesTool(name) {
					calls = append(calls, s.unparsed(call.Tool, i, max(s.index(call.End, "\n"), next)))
				}
			}
			i = next
		default:
			i++
		}
	}
	if unread {
		return slices.Insert(calls, 0, s.unparsed("", start, len(s.text)))
	}
	// The rest of the block does nothing, so it is no prose either.
	if len(calls) > 0 {
		calls[0].Start, calls[len(calls)-1].End = start, len(s.text)
	}
	return calls
}
