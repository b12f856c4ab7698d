package pdf

import (
	"image"
	"math"
	"slices"
	"unicode"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// A page is rendered at 90 dpi. A small one, such as a slide, is enlarged and
// a huge one reduced, as a viewer would.
const (
	pixelsPerPoint = 1.25
	minPixels      = 600_000
	maxPixels      = 4_000_000
	maxSide        = 16_000

	// minFontSize is the smallest font size that counts as readable, in pixels.
	minFontSize = 3 * pixelsPerPoint
)

// A pageView is a page, its objects and its characters. All its boxes are in the
// pixels of the rendered page.
type pageView struct {
	page pdfium.Page
	size image.Point

	texts        []*item
	graphics     []*item // what is neither text nor a form, in painting order
	glyphs       []*glyph
	replacements []*replacement
}

// An item is an object in its place on the page.
type item struct {
	pdfium.Object
	parent *item         // the form that holds it, if any
	toView pdfium.Matrix // from the coordinates of its parent
	order  int           // its place in the painting order

	layered      bool // it or a form around it belongs to an optional layer
	replacements []*replacement
	collapsed    bool // text that is scaled to nothing
	glyphs       []*glyph
}

func (it *item) box() pdfium.Rect { return it.Bounds().Transform(it.toView) }

// em returns the size of a text item's font on the page, along and across the line.
func (it *item) em() (along, across float64) {
	along, across = it.Matrix().Then(it.toView).Scale()
	size := math.Abs(it.FontSize())
	return along * size, across * size
}

func (it *item) scaledToNothing() bool {
	if box := it.box(); min(box.Width(), box.Height()) > 0.02 {
		return false
	}
	along, across := it.em()
	return min(along, across) < 0.1
}

// A glyph is an extracted character. One that is never drawn, such as a space,
// has no item.
type glyph struct {
	pdfium.Char
	item      *item
	kind      visibility.Kind
	minChange uint8 // the least change in a pixel that counts as its ink
}

func (g *glyph) isLetter() bool { return unicode.IsLetter(g.Rune) || unicode.IsNumber(g.Rune) }

// pixels returns the pixels that the glyph's box touches.
func (g *glyph) pixels() image.Rectangle {
	at := func(v float64) int { return int(max(-maxSide, min(v, 2*maxSide))) }
	return image.Rect(at(math.Floor(g.Box.X0)), at(math.Floor(g.Box.Y0)), at(math.Ceil(g.Box.X1)), at(math.Ceil(g.Box.Y1)))
}

func newPageView(page pdfium.Page) *pageView {
	w, h := page.Size()
	scale := min(max(pixelsPerPoint, math.Sqrt(minPixels/(w*h))), math.Sqrt(maxPixels/(w*h)), maxSide/max(w, h))
	v := &pageView{page: page, size: image.Pt(max(int(w*scale), 1), max(int(h*scale), 1))}
	toView := page.FromView(v.size.X, v.size.Y).Inverse()
	v.collect(page.Objects(), nil, toView, map[pdfium.Mark]*replacement{})

	// Make PDFium extract the glyphs that other parsers do. It would put
	// /ActualText in their place, and skip those that have no width.
	byObject := make(map[pdfium.Object]*item, len(v.texts))
	for _, it := range v.texts {
		byObject[it.Object] = it
		for _, r := range it.replacements {
			it.Unmark(r.mark)
			r.onText = true
		}
		if it.scaledToNothing() {
			m := it.Matrix()
			it.SetFontSize(1)
			it.SetMatrix(pdfium.Matrix{A: 1, D: 1, E: m.E, F: m.F})
			it.collapsed = true
		}
	}

	for _, c := range page.Chars() {
		g := &glyph{Char: c, minChange: minContrast}
		v.glyphs = append(v.glyphs, g)
		it := byObject[c.Object]
		if it == nil {
			continue
		}
		for _, r := range it.replacements {
			r.glyphs = append(r.glyphs, g)
		}
		if !unicode.IsSpace(c.Rune) && !visibility.Invisible(c.Rune) {
			g.item, g.Box = it, c.Box.Transform(toView)
			it.glyphs = append(it.glyphs, g)
		}
	}
	return v
}

func (v *pageView) collect(objects []pdfium.Object, parent *item, toView pdfium.Matrix, known map[pdfium.Mark]*replacement) {
	for _, o := range objects {
		it := &item{Object: o, parent: parent, toView: toView, order: len(v.texts) + len(v.graphics)}
		typ := o.Type()
		if typ != pdfium.TypeText && typ != pdfium.TypeForm {
			v.graphics = append(v.graphics, it)
			continue
		}
		if parent != nil {
			it.layered, it.replacements = parent.layered, slices.Clip(parent.replacements)
		}
		for _, mark := range o.Marks() {
			it.layered = it.layered || mark.Name() == "OC"
			r, ok := known[mark]
			if !ok {
				if text, ok := mark.Property("ActualText"); ok {
					r = &replacement{mark: mark, text: decodeText(text)}
					v.replacements = append(v.replacements, r)
				}
				known[mark] = r
			}
			if r != nil {
				it.replacements = append(it.replacements, r)
			}
		}
		if typ == pdfium.TypeForm {
			v.collect(o.Children(), it, o.Matrix().Then(toView), known)
		} else {
			v.texts = append(v.texts, it)
		}
	}
}

// glyphsOfKind returns the inked glyphs of one kind, in the order of extraction.
func (v *pageView) glyphsOfKind(kind visibility.Kind) []*glyph {
	return filter(v.glyphs, func(g *glyph) bool { return g.item != nil && g.kind == kind })
}

// boundsOf returns the part of the page that holds the glyphs, with a margin.
func (v *pageView) boundsOf(glyphs []*glyph) image.Rectangle {
	var r image.Rectangle
	for _, g := range glyphs {
		r = r.Union(g.pixels().Inset(-12))
	}
	return r.Intersect(image.Rectangle{Max: v.size})
}

// showOnly switches on those of items that are in chosen, and the others off.
func showOnly(items []*item, chosen map[*item]bool) {
	for _, it := range items {
		it.Show(chosen[it] && !it.collapsed)
	}
}

// showExcept switches off those of items that are in chosen, and the others on.
func showExcept(items []*item, chosen map[*item]bool) {
	for _, it := range items {
		it.Show(!chosen[it] && !it.collapsed)
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range all {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
