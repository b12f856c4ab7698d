package pdf

import (
	"image/color"
	"slices"
	"unicode"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// explain gives each unseen glyph the kind that says why. Where the item's
// properties do not say, it draws the glyph with nothing else on the page.
func (v *pageView) explain(hidden []*glyph, noText *pdfium.Picture) {
	var unexplained []*glyph
	for _, g := range hidden {
		switch mode := g.item.Mode(); {
		case mode == pdfium.ModeInvisible, mode == pdfium.ModeClip:
			g.kind = visibility.RenderMode
		case g.item.Color().A < 2*minContrast:
			g.kind = visibility.Transparent
		case g.item.clips(g.Box):
			g.kind = visibility.Clipped
		default:
			unexplained = append(unexplained, g)
		}
	}
	if len(unexplained) == 0 {
		return
	}
	showOnly(v.graphics, nil)
	boxes := make([]pdfium.Rect, len(v.graphics))
	for i, it := range v.graphics {
		boxes[i] = it.box()
	}
	paintedOver := func(g *glyph) bool {
		return slices.ContainsFunc(boxes[v.firstAbove(g.item):], func(box pdfium.Rect) bool { return mostlyIn(g.Box, box) })
	}
	for _, b := range batches(unexplained) {
		showOnly(v.texts, b.items)
		ink := v.page.RenderInk(v.size, v.boundsOf(b.glyphs))
		for _, g := range b.glyphs {
			paint, shown := mostOpaquePixel(g, ink, noText)
			switch {
			case paint.A == 0:
				g.kind = whyNoInk(g, shown)
			case paint.A < 2*minContrast && g.item.blends():
				g.kind = visibility.Transparent
			case !differs(paint, shown) && !differs(paint, white):
				g.kind = visibility.Background
			case paintedOver(g):
				g.kind = visibility.Covered
			case !differs(paint, shown):
				g.kind = visibility.Background
			case g.item.blends():
				g.kind = visibility.Transparent
			case lowContrast(paint, shown):
				g.kind = visibility.Background
			default:
				g.kind = visibility.Covered
			}
		}
		ink.Close()
	}
	v.findCovers(filter(unexplained, func(g *glyph) bool { return g.kind == "" && paintedOver(g) }))
}

// findCovers marks glyphs as covered if opaque graphics lie above them. It is for
// glyphs that the sandbox has no font to draw.
func (v *pageView) findCovers(glyphs []*glyph) {
	showOnly(v.texts, nil)
	var ink *pdfium.Picture
	for i, g := range glyphs {
		if i == 0 || g.item != glyphs[i-1].item {
			first := v.firstAbove(g.item)
			for j, it := range v.graphics {
				it.Show(j >= first)
			}
			ink = v.page.RenderInk(v.size, v.boundsOf(g.item.glyphs))
		}
		if fraction(g.pixels(), func(x, y int) bool { return ink.NRGBAAt(x, y).A > 255-minContrast }) > 0.75 {
			g.kind = visibility.Covered
		}
		if i == len(glyphs)-1 || g.item != glyphs[i+1].item {
			ink.Close()
		}
	}
}

// firstAbove returns the index of the first graphic that is painted after a text item.
func (v *pageView) firstAbove(text *item) int {
	i, _ := slices.BinarySearchFunc(v.graphics, text.order, func(it *item, order int) int { return it.order - order })
	return i
}

var white = color.NRGBA{255, 255, 255, 255}

// lowContrast reports whether thin strokes of a on b would be too pale to see.
func lowContrast(a, b color.NRGBA) bool {
	third := func(c color.NRGBA) color.NRGBA { return color.NRGBA{c.R / 3, c.G / 3, c.B / 3, c.A} }
	return !differs(third(a), third(b))
}

// mostOpaquePixel returns the glyph's most opaque pixel, and what is there with no text.
func mostOpaquePixel(g *glyph, ink, noText *pdfium.Picture) (paint, shown color.NRGBA) {
	box := g.pixels().Intersect(ink.Rect)
	at := center(box)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if c := ink.NRGBAAt(x, y); c.A > paint.A {
				paint, at.X, at.Y = c, x, y
			}
		}
	}
	return paint, noText.NRGBAAt(at.X, at.Y)
}

func whyNoInk(g *glyph, shown color.NRGBA) visibility.Kind {
	it := g.item
	_, clipped := it.Clip()
	switch {
	case it.layered:
		return visibility.Layer
	case !it.FontEmbedded() && g.Rune > unicode.MaxLatin1 && !it.blends():
		// The sandbox has Latin fonts only. A person's viewer has more.
		if !differs(it.Color(), shown) {
			return visibility.Background
		}
		return ""
	case it.blends():
		return visibility.Transparent
	case it.box().Area() == 0:
		return visibility.BlankFont
	case it.parent != nil:
		return visibility.Layer // a form can name its layer itself, where PDFium does not tell
	case clipped:
		return visibility.Clipped
	}
	return visibility.BlankFont
}

// clips reports whether the item, or a form around it, is clipped to leave out box.
func (it *item) clips(box pdfium.Rect) bool {
	for ; it != nil; it = it.parent {
		if r, ok := it.Clip(); ok && (r.Area() == 0 || !mostlyIn(box, r.Transform(it.toView))) {
			return true
		}
	}
	return false
}

func (it *item) blends() bool { return it != nil && (it.Blends() || it.parent.blends()) }
