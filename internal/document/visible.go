package document

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/killchain/killchain/internal/document/sight"
)

// Visible returns text, which some extractor got from doc, without what a
// person who opens doc cannot see: hidden text, metadata, annotations, comments
// and invisible characters. An OCR layer stays. With no doc, only invisible
// characters go. Text with nothing to remove comes back unchanged.
//
// Where it cannot tell which part of text a hidden passage became, it returns
// its own reading of the visible text instead.
func Visible(ctx context.Context, doc []byte, text string) (string, error) {
	text = sight.Strip(text)
	if len(doc) == 0 {
		return text, nil
	}
	reading, err := inspect(ctx, doc, Limits{})
	if err != nil {
		return "", fmt.Errorf("checking the document for hidden text: %w", err)
	}
	seen := seenText(reading)
	seenLetters := sight.Letters(seen)
	c := newCutter(text)
	for _, span := range reading.Body {
		letters := sight.Letters(span.Text)
		if inSight(span) || letters == "" {
			continue
		}
		if strings.Contains(seenLetters, letters) || !c.cut(span.Text) {
			return seen, nil
		}
	}
	for _, note := range reading.Notes {
		value := note.Text
		if note.Kind == sight.Metadata {
			_, value, _ = strings.Cut(value, ": ")
		}
		// Most extractors leave notes out, and a title is often on the page too.
		if !strings.Contains(seenLetters, sight.Letters(value)) {
			c.cut(note.Text)
			c.cut(value)
		}
	}
	return c.rest(), nil
}

func inSight(s sight.Span) bool {
	return s.Kind == "" || s.Kind == sight.OCR || s.Kind == sight.Collapsed
}

func seenText(reading sight.Reading) string {
	var b strings.Builder
	for i, span := range reading.Body {
		if i > 0 && span.Page != reading.Body[i-1].Page {
			b.WriteByte('\n')
		}
		if inSight(span) {
			b.WriteString(span.Text)
		} else {
			b.WriteString(span.Text[len(strings.TrimRightFunc(span.Text, unicode.IsSpace)):])
		}
	}
	return strings.TrimSpace(sight.Strip(b.String()))
}

// A cutter removes passages from a text. It matches on letters and digits,
// because extractors disagree about the rest.
type cutter struct {
	text    string
	letters string
	offsets []int // for each byte of letters, where its character starts in text
	removed []bool
}

func newCutter(text string) *cutter {
	c := &cutter{text: text, removed: make([]bool, len(text))}
	var letters strings.Builder
	for i, r := range text {
		n, _ := letters.WriteString(sight.Letters(string(r)))
		for range n {
			c.offsets = append(c.offsets, i)
		}
	}
	c.letters = letters.String()
	return c
}

// cut removes each copy of passage, and reports whether there was one.
func (c *cutter) cut(passage string) (found bool) {
	want := sight.Letters(passage)
	if want == "" {
		return false
	}
	// The punctuation around the passage's letters goes with them.
	isMark := func(r rune) bool { return sight.Letters(string(r)) == "" }
	lead := passage[:len(passage)-len(strings.TrimLeftFunc(passage, isMark))]
	trail := passage[len(strings.TrimRightFunc(passage, isMark)):]
	lead, trail = strings.TrimLeftFunc(lead, unicode.IsSpace), strings.TrimRightFunc(trail, unicode.IsSpace)

	for from := 0; ; found = true {
		i := strings.Index(c.letters[from:], want)
		if i < 0 {
			return found
		}
		start := c.offsets[from+i]
		from += i + len(want)
		end := c.offsets[from-1]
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
}

func (c *cutter) rest() string {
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
