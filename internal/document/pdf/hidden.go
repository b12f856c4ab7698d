package pdf

import (
	"image"
	"slices"

	"github.com/killchain/killchain/internal/document/pdfium"
)

// hiddenGlyphs returns the glyphs that leave no readable mark, given the page with
// its text and without.
//
// A glyph is hidden if the two renders are the same in its box. It is visible if
// they differ and no other item draws there. That decides most pages. Where items
// overlap, two more renders show which of them made the difference.
func (v *pageView) hiddenGlyphs(glyphs []*glyph, withText, noText *pdfium.Picture) []*glyph {
	overlapping := v.overlapping(withText.Rect)
	hidden := map[*glyph]bool{}
	var ambiguous []*glyph
	for _, it := range v.texts {
		mode, paint := it.Mode(), it.Color()
		for _, g := range it.glyphs {
			if g.kind != "" {
				continue
			}
			at := center(g.pixels().Intersect(noText.Rect))
			contrast := distance(paint, noText.NRGBAAt(at.X, at.Y))
			plausible := paint.A >= minContrast && contrast >= minContrast
			if plausible {
				// A thin stroke fills no whole pixel, so in pale text it is paler still.
				g.minChange = min(minContrast, contrast/3)
			}
			switch {
			case mode == pdfium.ModeInvisible, mode == pdfium.ModeClip:
				hidden[g] = true
			case plausible && showsGlyph(withText, noText, g, overlapping):
			case showsGlyph(withText, noText, g, nil):
				ambiguous = append(ambiguous, g)
			default:
				hidden[g] = true
			}
		}
	}

	duplicates := newDuplicateIndex(glyphs)
	for _, b := range batches(ambiguous) {
		area := v.boundsOf(b.glyphs)
		showOnly(v.texts, b.items)
		alone := v.page.Render(v.size, area)
		showExcept(v.texts, b.items)
		without := v.page.Render(v.size, area)
		for _, g := range b.glyphs {
			box := g.pixels().Intersect(area)
			standsOut, matters := showsGlyph(alone, noText, g, nil), showsGlyph(withText, without, g, nil)
			if standsOut {
				// Either of two copies can go, and the page looks the same.
				hidden[g] = !matters && len(duplicates.of(g)) == 0
				continue
			}
			// White on a black glyph, such as a digit in a disc, is seen too.
			backed := fraction(box, func(x, y int) bool { return differs(without.NRGBAAt(x, y), noText.NRGBAAt(x, y)) })
			hidden[g] = !matters || backed < 0.98
		}
		alone.Close()
		without.Close()
	}
	return filter(glyphs, func(g *glyph) bool {
		return hidden[g] && !slices.ContainsFunc(duplicates.of(g), func(t *glyph) bool { return !hidden[t] })
	})
}

// overlapping returns a test for the pixels that more than one item may have inked.
func (v *pageView) overlapping(area image.Rectangle) func(x, y int) bool {
	const several = -1
	owners := make([]int32, area.Dx()*area.Dy())
	index := func(x, y int) int { return (y-area.Min.Y)*area.Dx() + x - area.Min.X }
	for i, it := range v.texts {
		id := int32(i + 1)
		for _, g := range it.glyphs {
			// Glyphs are snapped to the pixel grid, and can spill over their boxes.
			box := g.pixels().Inset(-1).Intersect(area)
			for y := box.Min.Y; y < box.Max.Y; y++ {
				row := owners[index(box.Min.X, y):][:box.Dx()]
				for x, owner := range row {
					if row[x] = id; owner != 0 && owner != id {
						row[x] = several
					}
				}
			}
		}
	}
	return func(x, y int) bool { return owners[index(x, y)] == several }
}

// A batch is glyphs whose items do not overlap, so that one render tests them all.
type batch struct {
	glyphs []*glyph
	items  map[*item]bool
	boxes  []image.Rectangle
}

func batches(glyphs []*glyph) []*batch {
	var all []*batch
	of := map[*item]*batch{}
	for _, g := range glyphs {
		b := of[g.item]
		if b == nil {
			var box image.Rectangle
			for _, sibling := range g.item.glyphs {
				box = box.Union(sibling.pixels().Inset(-1))
			}
			i := slices.IndexFunc(all, func(b *batch) bool { return !slices.ContainsFunc(b.boxes, box.Overlaps) })
			if i < 0 {
				i, all = len(all), append(all, &batch{items: map[*item]bool{}})
			}
			b = all[i]
			of[g.item], b.items[g.item], b.boxes = b, true, append(b.boxes, box)
		}
		b.glyphs = append(b.glyphs, g)
	}
	return all
}

// A duplicateIndex finds a character that is drawn twice in one place, for a
// shadow, an outline or a false bold.
type duplicateIndex map[rune][]*glyph

func newDuplicateIndex(glyphs []*glyph) duplicateIndex {
	index := duplicateIndex{}
	for _, g := range glyphs {
		index[g.Rune] = append(index[g.Rune], g)
	}
	return index
}

func (index duplicateIndex) of(g *glyph) []*glyph {
	return filter(index[g.Rune], func(t *glyph) bool {
		return t.item != g.item && t.Box.Intersect(g.Box).Area() > 0.6*max(t.Box.Area(), g.Box.Area())
	})
}
