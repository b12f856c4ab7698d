package document

import (
	"context"
	"fmt"
	"strings"
	"unicode"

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
	onPage := sight.NewIndex(sight.Letters(seen))
	c := newCutter(text)
	for _, span := range reading.Body {
		letters := sight.Letters(span.Text)
		if inSight(span) || letters == "" {
			continue
		}
		if onPage.Has(letters) || !c.cut(span.Text) {
			return seen, nil
		}
	}
	for _, note := range reading.Notes {
		value := note.Text
		if note.Kind == sight.Metadata {
			_, value, _ = strings.Cut(value, ": ")
		}
		// Most extractors leave notes out, and a title is often on the page too.
		if !onPage.Has(sight.Letters(value)) {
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
		} else if trailingSpace(b.String()) == "" {
			b.WriteString(trailingSpace(span.Text))
		}
	}
	return strings.TrimSpace(sight.Strip(b.String()))
}
func trailingSpace(s string) string { return s[len(strings.TrimRightFunc(s, unicode.IsSpace)):] }
