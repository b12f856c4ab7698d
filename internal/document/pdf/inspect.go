package pdf

import (
	"strings"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

func inspect(doc *pdfium.Document) (sight.Reading, error) {
	reading := sight.Reading{
		Pages: doc.Pages(),
		Notes: metadata(doc, "Title", "Author", "Subject", "Keywords", "Creator", "Producer"),
	}
	note := func(page int, kind sight.Kind, texts ...string) {
		for _, text := range texts {
			if strings.TrimSpace(text) != "" {
				reading.Notes = append(reading.Notes, sight.Span{Page: page, Kind: kind, Text: text})
			}
		}
	}
	note(0, sight.Attachment, doc.Attachments()...)

	var body sight.Builder
	for number := 1; number <= reading.Pages; number++ {
		page, err := doc.Page(number - 1)
		if err != nil {
			return reading, err
		}
		s := newScene(page)
		s.judge()
		s.settle()
		for _, g := range s.glyphs {
			body.Add(number, g.kind, string(g.Rune))
		}
		for _, r := range s.replacements {
			switch {
			case len(r.glyphs) == 0:
				note(number, sight.Alternate, r.text)
			case !r.faithful():
				body.Add(number, sight.ActualText, r.text)
			}
		}
		note(number, sight.Annotation, page.Annotations()...)
		if s.fontMissing {
			note(number, sight.Unchecked, "A font is not embedded, so it is not known whether something covers its text.")
		}
		page.Close()
	}
	reading.Body = body.Spans()
	return reading, nil
}

// judge gives each glyph its kind. Geometry settles some. For the rest,
// rendering decides whether a glyph is seen, and only then is the cause sought.
func (s *scene) judge() {
	s.judgeGeometry()
	open := s.inKind("")
	if len(open) == 0 {
		return
	}
	area := s.around(open)
	full := s.page.Render(s.size, area)
	defer full.Close()
	showOnly(s.texts, nil)
	bare := s.page.Render(s.size, area)
	defer bare.Close()

	unseen := s.unseen(open, full, bare)
	s.explain(unseen, full)
	s.findOCR(unseen, bare)
}

// settle gives the hidden glyphs of each item their commonest kind, so that a
// line that is clipped and runs off the page is one finding.
func (s *scene) settle() {
	for _, it := range s.texts {
		hidden := filter(it.glyphs, func(g *glyph) bool { return g.kind != "" && g.kind != sight.OCR })
		if len(hidden) == 0 {
			continue
		}
		count := map[sight.Kind]int{}
		var commonest sight.Kind
		for _, g := range hidden {
			if count[g.kind]++; count[g.kind] > count[commonest] {
				commonest = g.kind
			}
		}
		for _, g := range hidden {
			g.kind = commonest
		}
	}
}
