package pdf

import (
	"math"
	"slices"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// classifyByGeometry marks the glyphs that cannot be read whatever ink they leave.
func (v *pageView) classifyByGeometry() {
	page := pdfium.Rect{X1: float64(v.size.X), Y1: float64(v.size.Y)}
	for _, it := range v.texts {
		tiny := it.tiny()
		for _, g := range it.glyphs {
			switch {
			case tiny:
				g.kind = visibility.Tiny
			case !mostlyIn(g.Box, page):
				g.kind = visibility.OffPage
			}
		}
	}
	markOverprinted(v.glyphsOfKind(""))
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
	small := across < minFontSize-0.01 && long < minFontSize*1.25
	squashed := min(along, across) < minFontSize/3 && short < minFontSize/3
	smallGlyphs := long < minFontSize/3 && slices.ContainsFunc(it.glyphs, (*glyph).isLetter)
	return it.collapsed || small || squashed || smallGlyphs
}

// markOverprinted marks runs of letters that are all drawn on one spot.
func markOverprinted(glyphs []*glyph) {
	const minRun = 8
	for i := 0; i+minRun <= len(glyphs); i++ {
		run, first := glyphs[i:i+minRun], glyphs[i].Box
		var sizes [minRun]float64
		for j, g := range run {
			sizes[j] = max(g.Box.Width(), g.Box.Height())
		}
		slices.Sort(sizes[:])
		radius := 1.4 * sizes[minRun/2-1]
		strays := func(g *glyph) bool { return math.Hypot(g.Box.X0-first.X0, g.Box.Y1-first.Y1) > radius }
		// One glyph repeated makes a rule, or stretches an Arabic word.
		if !slices.ContainsFunc(run, strays) && distinct(run) >= minRun/2 {
			for _, g := range run {
				g.kind = visibility.Covered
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
