package pdf

import (
	"strings"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

func inspect(doc *pdfium.Document, data []byte) (sight.Reading, error) {
	reading := sight.Reading{
		Pages: doc.Pages(),
		Notes: allMetadata(doc, data),
	}
	note := func(page int, kind sight.Kind, texts ...string) {
		for _, text := range texts {
			if strings.TrimSpace(text) != "" {
				reading.Notes = append(reading.Notes, sight.Span{Page: page, Kind: kind, Text: text})
			}
		}
	}
	note(0, sight.Attachment, doc.Attachments()...)
	if doc.Repaired() {
		note(0, sight.Unchecked, "The file had to be repaired, and another parser may repair it differently.")
	}

	var body sight.Builder
	var empty []int
	for number := 1; number <= reading.Pages; number++ {
		page, err := doc.Page(number - 1)
		if err != nil {
			return reading, err
		}
		s := newScene(page)
		if len(s.texts)+len(s.graphics) == 0 {
			empty = append(empty, number-1)
		}
		s.judge()
		s.settle()
		for _, g := range s.glyphs {
			body.Add(number, g.kind, string(g.Rune))
		}
		for _, r := range s.replacements {
			switch {
			case !r.onText:
				note(number, sight.Alternate, r.text)
			case !r.faithful():
				body.Add(number, sight.ActualText, r.text)
			}
		}
		note(number, sight.Annotation, page.Annotations()...)
		page.Close()
	}
	reading.Body = body.Spans()
	return reading, damage(doc, data, empty)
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
	s.explain(unseen, bare)
	s.findOCR(unseen, bare)
	s.findTraced(unseen, bare)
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
