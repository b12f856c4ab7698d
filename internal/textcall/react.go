package textcall

import (
	"regexp"
	"strings"
	"sync"
)

const emphasis = " \t*_`"

// label matches a line that begins with one of the words and a colon, in any
// case and with Markdown around it.
func label(words string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[ \t*_#>-]*(?:` + words + `)(?: \d+)?[ \t*_]*:[ \t*_]*`)
	})
}

var (
	actionLabel = label(`action|tool|tool[ _]?(?:call|name)|function`)
	inputLabel  = label(`(?:action|tool|function)[ _]?(?:input|args|arguments)|input|arguments|args|parameters`)
	stepLabel   = label(`observation|thought|action|final answer`)
)

// after returns the end of the label at i, or 0.
func (s scanner) after(i int, label func() *regexp.Regexp) int {
	head := s.text[i:min(i+40, len(s.text))]
	if !strings.Contains(head, ":") {
		return 0
	}
	if match := label().FindString(head); match != "" {
		return i + len(match)
	}
	return 0
}

// react reads a step of ReAct: "Action: f" and then its input, in brackets or
// after a label of its own. "Action: call the bank" is prose.
func (s scanner) react(i int) ([]Call, int) {
	at := s.after(i, actionLabel)
	if at == 0 {
		return nil, 0
	}
	at = s.skip(at, emphasis[:4]+`"'`)
	if first := s.skip(at, space); s.has(first, "{") {
		calls, end := s.json(first)
		mark(calls)
		return calls, end
	}
	lineEnd := s.index(at, "\n")
	if !s.has(at, "```") {
		at = s.skip(at, emphasis)
	}
	name := s.name(at)
	open := at + len(name)
	title := strings.Trim(s.text[at:lineEnd], emphasis+"\r\"'")
	input := s.after(s.skip(lineEnd, space), inputLabel)
	if sameLine := s.skip(open, emphasis+",;"); name != "" && sameLine < lineEnd && s.after(sameLine, inputLabel) > 0 {
		title, input = name, s.after(sameLine, inputLabel)
	}
	var c Call
	switch {
	case title == "" || among(folded(title), "none n/a"):
		return nil, 0
	case name != "" && s.has(open, "["):
		end := open + strings.LastIndexByte(s.text[open:lineEnd], ']') + 1
		if c = s.unparsed(s.tool(name), at, s.stepEnd(open)); end > open {
			c = s.until(end-1).input(name, open+1)
			c.End = end
		}
	case name != "" && s.has(open, "("):
		if c, _ = s.call(at, name); !c.Parsed {
			c = s.unparsed(c.Tool, at, s.stepEnd(c.End))
		}
	case input > 0:
		c = s.input(title, input)
	case s.namesTool(name) && (title == name || strings.ContainsAny(name, "_.") || s.has(s.skip(open, " :"), "{")):
		c = s.input(name, s.skip(open, emphasis+":"))
	default:
		return nil, 0
	}
	c.Start, c.Marked = i, true
	return []Call{c}, c.End
}

// input reads the input of a step: a value, keywords, or text up to the next step.
func (s scanner) input(name string, i int) Call {
	c := Call{Tool: s.tool(name), Parsed: true}
	at := s.skip(i, space+"`")
	if s.has(at, "json") {
		at = s.skip(at+len("json"), space)
	}
	v, whole := s.literal(at)
	if after := s.skip(v.end, " \t\r`"); whole && (after == len(s.text) || s.has(after, "\n")) {
		c.Args, c.End = s.arguments(name, v.json), s.skip(v.end, space+"`")
		if lineStart := strings.LastIndexByte(s.text[v.end:c.End], '\n'); c.End < len(s.text) && lineStart >= 0 {
			c.End = v.end + lineStart
		}
		return c
	}
	c.End = s.stepEnd(i)
	c.Args = strings.TrimSpace(s.text[i:c.End])
	keywords := s
	keywords.text = "(" + c.Args + ")"
	if k, named := keywords.call(0, ""); k.Parsed && (named || c.Args == "") && k.End == len(keywords.text) {
		c.Args = k.Args
		return c
	}
	c.Parsed = isAnswer(name) // free text: only the tool knows what it means
	return c
}

// stepEnd returns the end of the line before the next step's label.
func (s scanner) stepEnd(i int) int {
	for i = s.index(i, "\n"); i < len(s.text) && s.after(i+1, stepLabel) == 0; {
		i = s.index(i+1, "\n")
	}
	return i
}
