package pdf

import (
	"image"
	"slices"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

// findOCR marks the unseen glyphs that stand for print in a scanned image.
// Invisible text over a photograph, or over a blank part of a scan, stays hidden.
func (s *scene) findOCR(unseen []*glyph, bare *pdfium.Picture) {
	if len(unseen) == 0 {
		return
	}
	var images []pdfium.Rect
	for _, it := range s.graphics {
		if it.Type() == pdfium.TypeImage {
			images = append(images, it.box())
		}
	}
	candidates := filter(unseen, func(g *glyph) bool {
		return slices.Contains([]sight.Kind{sight.RenderMode, sight.Transparent, sight.Covered, sight.BlankFont}, g.kind) &&
			slices.ContainsFunc(images, func(box pdfium.Rect) bool { return mostlyIn(g.Box, box) })
	})
	onPrint := make([]bool, len(candidates))
	for i, g := range candidates {
		onPrint[i] = looksPrinted(bare, g.pixels().Inset(-3))
	}

	// Recognised words sit only roughly on the print, so neighbours vote.
	const reach = 8
	for i, g := range candidates {
		votes := onPrint[max(i-reach, 0):min(i+reach+1, len(onPrint))]
		if 2*len(filter(votes, func(v bool) bool { return v })) > len(votes) {
			g.kind = sight.OCR
		}
	}
}

// looksPrinted reports whether box holds strokes on even paper, dark or light.
func looksPrinted(p *pdfium.Picture, box image.Rectangle) bool {
	box = box.Intersect(p.Rect)
	gray := func(x, y int) int {
		c := p.NRGBAAt(x, y)
		return (2*int(c.R) + 5*int(c.G) + int(c.B)) / 8
	}
	darkest, lightest := 255, 0
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			darkest, lightest = min(darkest, gray(x, y)), max(lightest, gray(x, y))
		}
	}
	contrast := lightest - darkest
	light := share(box, func(x, y int) bool { return gray(x, y) >= lightest-contrast/6 })
	dark := share(box, func(x, y int) bool { return gray(x, y) <= darkest+contrast/6 })
	return contrast >= 3*faint && max(light, dark) >= 0.35
}
