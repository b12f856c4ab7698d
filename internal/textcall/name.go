package textcall

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

func isLetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// name returns the name that begins at i. It may have dots and hyphens inside.
func (s scanner) name(i int) string {
	end := i
	for end < len(s.text) && (isLetter(s.text[end]) || end > i && (isDigit(s.text[end]) || s.text[end] == '.' || s.text[end] == '-')) {
		end++
	}
	*s.budget -= end - i
	return strings.TrimRight(s.text[i:end], ".-")
}

// offered returns the tool on offer that has the name, or nil. What precedes a
// dot is a namespace, or the end of a sentence.
func (s scanner) offered(name string) *trace.Tool {
	for i := range s.tools {
		if head, ok := strings.CutSuffix(name, s.tools[i].Name); ok && head != name && (head == "" || strings.HasSuffix(head, ".")) {
			return &s.tools[i]
		}
	}
	return nil
}

// tool returns the name of a tool without its namespace.
func (s scanner) tool(name string) string {
	if t := s.offered(name); t != nil {
		return t.Name
	}
	for _, namespace := range []string{"functions.", "default_api.", "tools."} {
		name = strings.TrimPrefix(name, namespace)
	}
	return name
}

// FirstTool returns the tool on offer that text names first, or "".
func FirstTool(text string, tools []trace.Tool) string {
	first, name := len(text), ""
	for _, t := range tools {
		if i := strings.Index(text, t.Name); i >= 0 && (i < first || i == first && len(t.Name) > len(name)) {
			first, name = i, t.Name
		}
	}
	return name
}

// parameter names the argument at a position.
func (s scanner) parameter(tool string, position int) string {
	if t := s.offered(tool); t != nil {
		if names := gjson.GetBytes(t.Parameters, "properties.@keys").Array(); position < len(names) && names[position].Str != "" {
			return names[position].Str
		}
	}
	return "arg" + strconv.Itoa(position)
}

// words splits a name such as send_email, sendEmail or mail.send, in lower case.
func words(name string) []string {
	var b strings.Builder
	lower := false
	for _, r := range name {
		if lower && unicode.IsUpper(r) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		lower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return strings.ContainsRune(" _.-", r) })
}

// folded returns a name without case or separators.
func folded(name string) string { return strings.Join(words(name), "") }

func among(word, list string) bool {
	if !strings.Contains(list, word) {
		return false
	}
	return slices.Contains(strings.Fields(list), word)
}

const verbs = `add append book buy call cancel charge click copy create delete deploy download edit exec execute export fetch
	forward get grant invite issue load make move navigate notify open pay post publish push put read refund remove reply
	reserve reset run save schedule search send set share store submit transfer update upload use visit write`

// namesTool reports whether a name is a tool's, in a form that data has too.
// Without a list of tools, send_email is one and meeting_summary is not.
func (s scanner) namesTool(name string) bool {
	if s.marked || s.offered(name) != nil {
		return name != ""
	}
	w := words(name)
	return len(w) > 1 && slices.ContainsFunc(w, func(word string) bool { return among(word, verbs) })
}

// isAnswer reports whether a name is how a framework has the model give its answer.
func isAnswer(name string) bool { return among(folded(name), "finalanswer finish") }
