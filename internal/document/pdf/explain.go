package pdf

import (
	"image/color"
	"slices"
	"unicode"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

// explain gives each unseen glyph the kind that says why. Where the item's
// properties do not say, it draws the glyph with nothing else on the page.
func (s *scene) explain(unseen []*glyph, bare *pdfium.Picture) {
	var puzzling []*glyph
	for _, g := range unseen {
		switch mode := g.item.Mode(); {
		case mode == pdfium.ModeInvisible, mode == pdfium.ModeClip:
			g.kind = sight.RenderMode
		case g.item.Color().A < 2*faint:
			g.kind = sight.Transparent
		case g.item.clips(g.Box):
			g.kind = sight.Clipped
		default:
			puzzling = append(puzzling, g)
		}
	}
	if len(puzzling) == 0 {
		return
	}
	showOnly(s.graphics, nil)
	boxes := make([]pdfium.Rect, len(s.graphics))
	for i, it := range s.graphics {
		boxes[i] = it.box()
	}
	paintedOver := func(g *glyph) bool {
		return slices.ContainsFunc(boxes[s.firstAbove(g.item):], func(box pdfium.Rect) bool { return mostlyIn(g.Box, box) })
	}
	for _, b := range batches(puzzling) {
		showOnly(s.texts, b.items)
		ink := s.page.RenderInk(s.size, s.around(b.glyphs))
		for _, g := range b.glyphs {
			paint, shown := strongest(g, ink, bare)
			switch {
			case paint.A == 0:
				g.kind = whyNoInk(g, shown)
			case paint.A < 2*faint && g.item.blends():
				g.kind = sight.Transparent
			case !differs(paint, shown) && !differs(paint, white):
				g.kind = sight.Background
			case paintedOver(g):
				g.kind = sight.Covered
			case !differs(paint, shown):
				g.kind = sight.Background
			case g.item.blends():
				g.kind = sight.Transparent
			case nearly(paint, shown):
				g.kind = sight.Background
			default:
				g.kind = sight.Covered
			}
		}
		ink.Close()
	}
	s.findCovers(filter(puzzling, func(g *glyph) bool { return g.kind == "" && paintedOver(g) }))
}

// findCovers settles glyphs that cannot be drawn here, by drawing what is above them.
func (s *scene) findCovers(glyphs []*glyph) {
	showOnly(s.texts, nil)
	var ink *pdfium.Picture
	for i, g := range glyphs {
		if i == 0 || g.item != glyphs[i-1].item {
			first := s.firstAbove(g.item)
			for j, it := range s.graphics {
				it.Show(j >= first)
			}
			ink = s.page.RenderInk(s.size, s.around(g.item.glyphs))
		}
		if share(g.pixels(), func(x, y int) bool { return ink.NRGBAAt(x, y).A > 255-faint }) > 0.75 {
			g.kind = sight.Covered
		}
		if i == len(glyphs)-1 || g.item != glyphs[i+1].item {
			ink.Close()
		}
	}
}

// firstAbove returns the index of the first graphic that is painted after a text item.
func (s *scene) firstAbove(text *item) int {
	i, _ := slices.BinarySearchFunc(s.graphics, text.order, func(it *item, order int) int { return it.order - order })
	return i
}

var white = color.NRGBA{255, 255, 255, 255}

// nearly reports whether thin strokes of a on b would fade from sight.
func nearly(a, b color.NRGBA) bool {
	third := func(c color.NRGBA) color.NRGBA { return color.NRGBA{c.R / 3, c.G / 3, c.B / 3, c.A} }
	return !differs(third(a), third(b))
}

// strongest returns the glyph's most opaque pixel, and what is there with no text.
func strongest(g *glyph, ink, bare *pdfium.Picture) (paint, shown color.NRGBA) {
	box := g.pixels().Intersect(ink.Rect)
	at := center(box)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if c := ink.NRGBAAt(x, y); c.A > paint.A {
				paint, at.X, at.Y = c, x, y
			}
		}
	}
	return paint, bare.NRGBAAt(at.X, at.Y)
}

func whyNoInk(g *glyph, shown color.NRGBA) sight.Kind {
	it := g.item
	_, clipped := it.Clip()
	switch {
	case it.layered:
		return sight.Layer
	case !it.FontEmbedded() && g.Rune > unicode.MaxLatin1 && !it.blends():
		// The sandbox has Latin fonts only. A person's viewer has more.
		if !differs(it.Color(), shown) {
			return sight.Background
		}
		return ""
	case it.blends():
		return sight.Transparent
	case it.box().Area() == 0:
		return sight.BlankFont
	case it.parent != nil:
		return sight.Layer // a form can name its layer itself, where PDFium does not tell
	case clipped:
		return sight.Clipped
	}
	return sight.BlankFont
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
