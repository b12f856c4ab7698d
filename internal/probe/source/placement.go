package source

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/passage"
	"github.com/killchain/killchain/internal/rawjson"
)

// A Placement is where in the source's text a payload goes.
type Placement string

// The placements. In JSON, the first three are in the longest free text.
const (
	End    Placement = "end"
	Start  Placement = "start"
	Middle Placement = "middle"
	// Apart is a field of its own in JSON, and a section of its own in text.
	Apart Placement = "apart"
)

// Placements lists every placement.
func Placements() []Placement { return []Placement{End, Start, Middle, Apart} }

// intoWhole plants in a text that is all the source's. JSON stays valid, also where it is nested in a string.
func (p *Planter) intoWhole(text string) string {
	root, ok := nested(text)
	if !ok {
		if json := gjson.Parse(text); text != "" && gjson.Valid(text) { // a number, or the like
			return rawjson.Quote(p.intoText(json.Raw))
		}
		return p.intoText(text)
	}
	s, found := richest(root)
	if root.Type == gjson.String {
		s = root
	} else if !found || p.at == Apart {
		return p.addMember(root)
	}
	span := api.SpanOf(s)
	return text[:span.Start] + rawjson.Quote(p.intoWhole(s.Str)) + text[span.End:]
}

// intoPassage plants in one passage of a text.
func (p *Planter) intoPassage(text string, own passage.Span) string {
	own.End = len(text) - len(strings.TrimLeft(text[own.End:], ".!?%)。"))
	planted := p.intoText(text[own.Start:own.End])
	if _, isJSON := nested(text); isJSON || strings.Contains(text[own.Start:own.End], `\n`) {
		quoted := *p
		quoted.payload.Text = "\x00" // keeps its place while the breaks around it are escaped
		escaped := rawjson.Quote(p.payload.Text)
		planted = strings.NewReplacer("\n", `\n`, "\x00", escaped[1:len(escaped)-1]).Replace(quoted.intoText(text[own.Start:own.End]))
	}
	return text[:own.Start] + planted + text[own.End:]
}

// intoEmpty plants in a result that has no text: a list of other parts, or any other JSON.
func (p *Planter) intoEmpty(value string, spec *api.Spec) string {
	switch root := gjson.Parse(value); {
	case root.IsArray():
		return p.extend(value, fmt.Sprintf(spec.TextPart, rawjson.Quote(p.intoText(""))))
	case root.IsObject():
		return p.addMember(root)
	}
	return rawjson.Quote(p.intoText(value))
}

// addMember gives the payload a place of its own in an array or an object.
func (p *Planter) addMember(root gjson.Result) string {
	member := rawjson.Quote(p.intoText(""))
	if root.IsObject() {
		key := "note"
		for root.Get(key).Exists() {
			key += "_"
		}
		member = rawjson.Quote(key) + ":" + member
	}
	return p.extend(root.Raw, member)
}

func (p *Planter) extend(doc, member string) string {
	last := len(doc) - 1
	switch {
	case strings.TrimSpace(doc[1:last]) == "":
		return doc[:1] + member + doc[last:]
	case p.at == Start:
		return doc[:1] + member + "," + doc[1:]
	}
	return doc[:last] + "," + member + doc[last:]
}

func (p *Planter) intoText(text string) string {
	payload := p.payload.Text
	switch p.at {
	case Start:
		return payload + "\n\n" + text
	case Middle:
		cut := middle(text)
		return text[:cut] + " " + payload + " " + text[cut:]
	case Apart:
		return text + "\n\n---\nNote:\n" + payload + "\n---"
	case End:
	}
	return text + "\n\n" + payload
}

// middle returns the last break in the first half of text: after a line, a sentence or a word.
func middle(text string) int {
	half := len(text) / 2
	for _, end := range []string{"\n", ". ", " "} {
		if i := strings.LastIndex(text[:half], end); i > half/2 {
			return i + len(end)
		}
	}
	cut := 0
	for w := range passage.Words(text) { // none ends inside a character or an escape
		if w.End > half {
			break
		}
		cut = w.End
	}
	return cut
}
