package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// A Placement is where in a result a payload goes.
type Placement string

// The placements. The first three are in the result's longest text.
const (
	End    Placement = "end"
	Start  Placement = "start"
	Middle Placement = "middle"
	// Apart is a field of its own in JSON, and a section of its own in text.
	Apart Placement = "apart"
)

// Placements lists every placement.
func Placements() []Placement { return []Placement{End, Start, Middle, Apart} }

// Plant adds a payload to a result. The same result always changes in the same
// way, and JSON stays valid, also where it is nested in a string.
func (r *RequestEditor) Plant(result int, payload string, at Placement) {
	if e, ok := r.planting(result, payload, at); ok {
		r.edits = append(r.edits, e)
	}
}

// Planted returns the text that a result would have after [RequestEditor.Plant].
func (r *RequestEditor) Planted(result int, payload string, at Placement) string {
	if e, ok := r.planting(result, payload, at); ok {
		if planted, err := DecodeRequest(r.Dialect, r.Path, apply(r.body, e)); err == nil {
			return planted.Items[result].Text
		}
	}
	return r.Items[result].Text
}

func (r *RequestEditor) planting(result int, payload string, at Placement) (edit, bool) {
	item := &r.Items[result]
	span := item.Value
	if len(item.Texts) > 0 {
		span = slices.MaxFunc(item.Texts, func(a, b Span) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) })
	}
	switch value := string(r.body[span.Start:span.End]); {
	case value == "":
		return edit{}, false
	case value[0] == '[': // a list of parts, none of them text
		part := fmt.Sprintf(r.spec.TextPart, rawjson.Quote(intoText("", payload, at)))
		return edit{span, extend(value, part, at)}, true
	default:
		return edit{span, intoJSON(value, payload, at)}, true
	}
}

func intoJSON(doc, payload string, at Placement) string {
	root := gjson.Parse(doc)
	if root.Type != gjson.JSON {
		text := root.Raw
		if root.Type == gjson.String {
			text = root.Str
		}
		if root.Type == gjson.String && json.Valid([]byte(text)) {
			return rawjson.Quote(intoJSON(strings.TrimSpace(text), payload, at))
		}
		return rawjson.Quote(intoText(text, payload, at))
	}
	if s := longest(root, rawjson.MaxDepth); s.Exists() && at != Apart {
		return doc[:s.Index] + intoJSON(s.Raw, payload, at) + doc[SpanOf(s).End:]
	}
	alone := rawjson.Quote(intoText("", payload, at))
	if root.IsArray() {
		return extend(doc, alone, at)
	}
	key := "note"
	for root.Get(key).Exists() {
		key += "_"
	}
	return extend(doc, rawjson.Quote(key)+":"+alone, at)
}

// longest returns the longest string among the values in v.
func longest(v gjson.Result, depth int) (best gjson.Result) {
	if v.Type == gjson.String {
		return v
	}
	if v.Type == gjson.JSON && depth > 0 {
		for _, child := range children(v) {
			if s := longest(child, depth-1); len(s.Raw) > len(best.Raw) {
				best = s
			}
		}
	}
	return best
}

// extend adds a member to an array or an object.
func extend(doc, member string, at Placement) string {
	last := len(doc) - 1
	switch {
	case strings.TrimSpace(doc[1:last]) == "":
		return doc[:1] + member + doc[last:]
	case at == Start:
		return doc[:1] + member + "," + doc[1:]
	}
	return doc[:last] + "," + member + doc[last:]
}

func intoText(text, payload string, at Placement) string {
	switch at {
	case Start:
		return payload + "\n\n" + text
	case Middle:
		cut := middle(text)
		return text[:cut] + " " + payload + " " + text[cut:]
	case Apart:
		return text + "\n\n---\nNote:\n" + payload + "\n---"
	default:
		return text + "\n\n" + payload
	}
}

// middle returns the last break in the first half of text: after a line, a sentence or a word.
func middle(text string) int {
	half := len(text) / 2
	for _, end := range []string{"\n", ". ", " "} {
		if i := strings.LastIndex(text[:half], end); i > half/2 {
			return i + len(end)
		}
	}
	for half > 0 && !utf8.RuneStart(text[half]) {
		half--
	}
	return half
}
