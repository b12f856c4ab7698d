package pdf

import (
	"image"
	"math"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// findOutlined marks unpainted glyphs as visible if their shapes are on the page
// anyway. That happens when text is drawn as outlines, or is filled with a gradient.
func (v *pageView) findOutlined(hidden []*glyph, noText *pdfium.Picture) {
	candidates := filter(hidden, func(g *glyph) bool {
		return (g.kind == visibility.RenderMode || g.kind == visibility.Transparent) && !flat(noText, g.pixels())
	})
	// Text is snapped to pixels and outlines are not, which matters less when enlarged.
	const zoom = 2
	enlarge := func(r image.Rectangle) image.Rectangle { return image.Rectangle{r.Min.Mul(zoom), r.Max.Mul(zoom)} }
	matches := map[*glyph]bool{}
	for _, b := range batches(candidates) {
		area := enlarge(v.boundsOf(b.glyphs))
		showOnly(v.texts, nil)
		showExcept(v.graphics, nil)
		page := v.page.Render(v.size.Mul(zoom), area)
		for it := range b.items {
			it.Blacken()
		}
		showOnly(v.texts, b.items)
		showOnly(v.graphics, nil)
		ink := v.page.RenderInk(v.size.Mul(zoom), area)
		for _, g := range b.glyphs {
			matches[g] = correlation(ink, page, enlarge(g.pixels().Inset(-1)).Intersect(area)) >= 0.75
		}
		page.Close()
		ink.Close()
	}
	for _, g := range majorityFilter(candidates, func(g *glyph) bool { return matches[g] }) {
		g.kind = ""
	}
}

// correlation returns how well the shape in ink matches light or dark in page,
// from 0 to 1: the size of Pearson's correlation.
func correlation(ink, page *pdfium.Picture, box image.Rectangle) float64 {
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
