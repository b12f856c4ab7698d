package pdf

import (
	"image"
	"image/color"

	"github.com/killchain/killchain/internal/document/pdfium"
)

// minContrast is the least difference in any channel, of 255, that counts as a contrast.
const minContrast = 16

func distance(a, b color.NRGBA) uint8 {
	gap := func(x, y uint8) uint8 { return max(x, y) - min(x, y) }
	return max(gap(a.R, b.R), gap(a.G, b.G), gap(a.B, b.B))
}

func differs(a, b color.NRGBA) bool { return distance(a, b) >= minContrast }

// showsGlyph reports whether two pictures differ over enough of a glyph's box to
// show the glyph: a sliver along one edge does not. Pixels for which skip
// returns true are left out.
func showsGlyph(a, b *pdfium.Picture, g *glyph, skip func(x, y int) bool) bool {
	box := g.pixels().Intersect(a.Rect).Intersect(b.Rect)
	// A box is rounded outwards, so a pixel on each side may be empty.
	need := box.Size().Sub(image.Pt(2, 2)).Div(3)
	var ink image.Rectangle
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if distance(a.NRGBAAt(x, y), b.NRGBAAt(x, y)) < g.minChange || skip != nil && skip(x, y) {
				continue
			}
			if ink = ink.Union(image.Rect(x, y, x+1, y+1)); ink.Dx() > need.X && ink.Dy() > need.Y {
				return true
			}
		}
	}
	return false
}

// fraction returns the part of box in which test holds, from 0 to 1.
func fraction(box image.Rectangle, test func(x, y int) bool) float64 {
	n := 0
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if test(x, y) {
				n++
			}
		}
	}
	return float64(n) / float64(max(box.Dx()*box.Dy(), 1))
}

func gray(p *pdfium.Picture, x, y int) int {
	c := p.NRGBAAt(x, y)
	return (2*int(c.R) + 5*int(c.G) + int(c.B)) / 8
}

func center(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

// flat reports whether box is all of one colour in p.
func flat(p *pdfium.Picture, box image.Rectangle) bool {
	box = box.Intersect(p.Rect)
	first := p.NRGBAAt(box.Min.X, box.Min.Y)
	return fraction(box, func(x, y int) bool { return differs(first, p.NRGBAAt(x, y)) }) == 0
}
