package document

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/killchain/killchain/internal/document/visibility"
)

// A passageRemover removes passages from a text. It matches on letters and digits,
// because extractors disagree about the rest.
type passageRemover struct {
	text    string
	letters *visibility.Index
	done    map[string]bool // what remove returned for each passage
	offsets []int           // for each byte of letters, where its character starts in text
	removed []bool
}

func newPassageRemover(text string) *passageRemover {
	c := &passageRemover{text: text, done: map[string]bool{}, removed: make([]bool, len(text))}
	var letters strings.Builder
	for i, r := range text {
		n, _ := letters.WriteString(visibility.Letters(string(r)))
		for range n {
			c.offsets = append(c.offsets, i)
		}
	}
	c.letters = visibility.NewIndex(letters.String())
	return c
}

// remove removes each copy of passage, and reports whether there was one.
func (c *passageRemover) remove(passage string) bool {
	want := visibility.Letters(passage)
	if found, ok := c.done[want]; ok {
		return found
	}
	// The punctuation around the passage's letters goes with them.
	isMark := func(r rune) bool { return visibility.Letters(string(r)) == "" }
	lead := passage[:len(passage)-len(strings.TrimLeftFunc(passage, isMark))]
	trail := passage[len(strings.TrimRightFunc(passage, isMark)):]
	lead, trail = strings.TrimLeftFunc(lead, unicode.IsSpace), strings.TrimRightFunc(trail, unicode.IsSpace)

	copies := c.letters.Find(want, -1)
	for _, i := range copies {
		start, end := c.offsets[i], c.offsets[i+len(want)-1]
		_, size := utf8.DecodeRuneInString(c.text[end:])
		end += size
		if strings.HasSuffix(c.text[:start], lead) {
			start -= len(lead)
		}
		if strings.HasPrefix(c.text[end:], trail) {
			end += len(trail)
		}
		if start == 0 || c.text[start-1] == '\n' {
			end = len(c.text) - len(strings.TrimLeft(c.text[end:], "\n"))
		}
		for j := start; j < end; j++ {
			c.removed[j] = true
		}
	}
	c.done[want] = len(copies) > 0
	return c.done[want]
}

func (c *passageRemover) remaining() string {
	var b strings.Builder
	for i := range len(c.text) {
		if !c.removed[i] {
			b.WriteByte(c.text[i])
		}
	}
	if b.Len() == len(c.text) {
		return c.text
	}
	return strings.TrimSpace(b.String())
}
