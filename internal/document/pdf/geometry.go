package pdf

import (
	"math"
	"slices"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

// judgeGeometry marks the glyphs that cannot be read whatever ink they leave.
func (s *scene) judgeGeometry() {
	page := pdfium.Rect{X1: float64(s.size.X), Y1: float64(s.size.Y)}
	for _, it := range s.texts {
		tiny := it.tiny()
		for _, g := range it.glyphs {
			switch {
			case tiny:
				g.kind = sight.Tiny
			case !mostlyIn(g.Box, page):
				g.kind = sight.OffPage
			}
		}
	}
	markPiles(s.inKind(""))
}

// mostlyIn reports whether enough of a glyph's box is within r to read it.
func mostlyIn(box, r pdfium.Rect) bool {
	in := box.Intersect(r)
	return in.X0 <= in.X1 && in.Y0 <= in.Y1 && in.Area() >= box.Area()/3
}

// tiny goes by the glyphs as well as the font size, since a font may draw them at any scale.
func (it *item) tiny() bool {
	var long, short float64
	for _, g := range it.glyphs {
		long = max(long, g.Box.Width(), g.Box.Height())
		short = max(short, min(g.Box.Width(), g.Box.Height()))
	}
	along, across := it.em()
	small := across < legible-0.01 && long < legible*1.25
	squashed := min(along, across) < legible/3 && short < legible/3
	smallGlyphs := long < legible/3 && slices.ContainsFunc(it.glyphs, (*glyph).isLetter)
	return it.collapsed || small || squashed || smallGlyphs
}

// markPiles marks runs of letters that are all drawn on one spot.
func markPiles(glyphs []*glyph) {
	const pile = 8
	for i := 0; i+pile <= len(glyphs); i++ {
		run, first := glyphs[i:i+pile], glyphs[i].Box
		var sizes [pile]float64
		for j, g := range run {
			sizes[j] = max(g.Box.Width(), g.Box.Height())
		}
		slices.Sort(sizes[:])
		reach := 1.4 * sizes[pile/2-1]
		strays := func(g *glyph) bool { return math.Hypot(g.Box.X0-first.X0, g.Box.Y1-first.Y1) > reach }
		// One glyph repeated makes a rule, or stretches an Arabic word.
		if !slices.ContainsFunc(run, strays) && distinct(run) >= pile/2 {
			for _, g := range run {
				g.kind = sight.Covered
			}
		}
	}
}

func distinct(glyphs []*glyph) int {
	runes := map[rune]bool{}
	for _, g := range glyphs {
		runes[g.Rune] = true
	}
	return len(runes)
}
