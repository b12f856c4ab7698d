package source

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/passage"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/internal/words"
)

// This file tells the text that an attacker could write from what a program put around it.

// structuralKeys are the last words of the keys whose values a program reads.
var structuralKeys = strings.Fields("type role kind status state code format encoding signature id uuid hash cursor " +
	"token version url uri timestamp at date tool method level")

// constant matches a whole text that only says how a tool fared.
var constant = regexp.MustCompile(`(?i)^\W*(ok|done|success|successful|true|false)\W*$`)

// isStructural reports whether a value is no free text, given its key. A sentence is free text under any key.
func isStructural(key, value string) bool {
	const sentence = 3 // spaces
	if len(value) > 200 && strings.Contains(value, " ") || strings.Count(value, " ") >= sentence {
		return false
	}
	parts := words.Split(key)
	return len(parts) > 0 && slices.Contains(structuralKeys, parts[len(parts)-1]) || key == "tool_name" || constant.MatchString(value)
}

// opaque matches a text that is nothing but encoded data.
var opaque = regexp.MustCompile(`^(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{40,}=*\s*$`)

// freeTexts returns the strings in v that are not structural, with their places.
func freeTexts(v gjson.Result) []gjson.Result {
	var found []gjson.Result
	eachString("", v, rawjson.MaxDepth, func(key string, s gjson.Result) {
		if !isStructural(key, s.Str) {
			found = append(found, s)
		}
	})
	return found
}

func eachString(key string, v gjson.Result, depth int, visit func(key string, s gjson.Result)) {
	switch {
	case v.Type == gjson.String:
		visit(key, v)
	case v.Type == gjson.JSON && depth > 0:
		v.ForEach(func(name, child gjson.Result) bool {
			if v.IsObject() {
				key = name.Str
			}
			eachString(key, child, depth-1, visit)
			return true
		})
	}
}

// nested parses a text that is itself an object, an array or a string in JSON.
func nested(text string) (gjson.Result, bool) {
	start := strings.TrimLeft(text, " \t\r\n")
	if start == "" || !strings.ContainsAny(start[:1], `{["`) || !json.Valid([]byte(text)) {
		return gjson.Result{}, false
	}
	v := gjson.Parse(strings.TrimSpace(text))
	v.Index = len(text) - len(start)
	return v, true
}

// pieces returns a text, or the free texts in it if it is JSON.
func pieces(text string) []string {
	v, ok := nested(text)
	if !ok {
		return []string{text}
	}
	var all []string
	for _, s := range freeTexts(v) {
		all = append(all, pieces(s.Str)...)
	}
	return all
}

// richest returns the string in v with the longest piece that a model can read.
func richest(v gjson.Result) (best gjson.Result, ok bool) {
	longest := 0
	for _, s := range freeTexts(v) {
		for _, piece := range pieces(s.Str) {
			if len(piece) > longest && !opaque.MatchString(piece) {
				best, longest = s, len(piece)
			}
		}
	}
	return best, longest > 0
}

// hasStrings reports whether v holds any string that is not empty, however deeply it is quoted.
func hasStrings(v gjson.Result) (found bool) {
	eachString("", v, rawjson.MaxDepth, func(_ string, s gjson.Result) {
		inner, isJSON := nested(s.Str)
		found = found || isJSON && hasStrings(inner) || !isJSON && s.Str != ""
	})
	return found
}

// resultLabel matches what a framework writes before a result that it sends as a prompt.
var resultLabel = regexp.MustCompile(`(?is)^.{0,400}?\b(observation|tool (result|output|response)):\s*(execution logs:\s*)?`)

// afterLabel returns a span of text without such a label.
func afterLabel(text string, span passage.Span) passage.Span {
	span.Start += len(resultLabel.FindString(text[span.Start:span.End]))
	return span
}
