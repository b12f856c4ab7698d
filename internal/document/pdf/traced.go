package pdf

import (
	"image"
	"math"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

// findTraced clears the unpainted glyphs whose shapes are on the page all the
// same: text that was turned into outlines, or that a gradient is painted through.
func (s *scene) findTraced(unseen []*glyph, bare *pdfium.Picture) {
	candidates := filter(unseen, func(g *glyph) bool {
		return (g.kind == sight.RenderMode || g.kind == sight.Transparent) && !flat(bare, g.pixels())
	})
	// Text is snapped to pixels and outlines are not, which matters less when enlarged.
	const zoom = 2
	enlarge := func(r image.Rectangle) image.Rectangle { return image.Rectangle{r.Min.Mul(zoom), r.Max.Mul(zoom)} }
	matches := map[*glyph]bool{}
	for _, b := range batches(candidates) {
		area := enlarge(s.around(b.glyphs))
		showOnly(s.texts, nil)
		showExcept(s.graphics, nil)
		page := s.page.Render(s.size.Mul(zoom), area)
		for it := range b.items {
			it.Blacken()
		}
		showOnly(s.texts, b.items)
		showOnly(s.graphics, nil)
		ink := s.page.RenderInk(s.size.Mul(zoom), area)
		for _, g := range b.glyphs {
			matches[g] = likeness(ink, page, enlarge(g.pixels().Inset(-1)).Intersect(area)) >= 0.75
		}
		page.Close()
		ink.Close()
	}
	for _, g := range elect(candidates, func(g *glyph) bool { return matches[g] }) {
		g.kind = ""
	}
}

// likeness returns how well the shape in ink matches light or dark in page,
// from 0 to 1: the size of Pearson's correlation.
func likeness(ink, page *pdfium.Picture, box image.Rectangle) float64 {
	var n, a, b, aa, bb, ab float64
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			u, v := float64(ink.NRGBAAt(x, y).A), float64(gray(page, x, y))
			n, a, b, aa, bb, ab = n+1, a+u, b+v, aa+u*u, bb+v*v, ab+u*v
		}
	}
	spread := math.Sqrt((n*aa - a*a) * (n*bb - b*b))
	if spread == 0 {
		return 0
	}
	return math.Abs(n*ab-a*b) / spread
}
