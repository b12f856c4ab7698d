package pdf

import (
	"image"
	"slices"

	"github.com/killchain/killchain/internal/document/pdfium"
)

// unseen returns the glyphs that leave no readable mark, given the page with
// its text (full) and without (bare).
//
// Where the two differ in a box that holds only one item's glyph, that glyph is
// seen. Where they do not differ, it is not. That settles most pages. A
// difference that may be another item's ink takes two more renders.
func (s *scene) unseen(glyphs []*glyph, full, bare *pdfium.Picture) []*glyph {
	contested := s.contested(full.Rect)
	hidden := map[*glyph]bool{}
	var doubtful []*glyph
	for _, it := range s.texts {
		mode, paint := it.Mode(), it.Color()
		for _, g := range it.glyphs {
			if g.kind != "" {
				continue
			}
			at := center(g.pixels().Intersect(bare.Rect))
			contrast := distance(paint, bare.NRGBAAt(at.X, at.Y))
			plausible := paint.A >= faint && contrast >= faint
			if plausible {
				// A thin stroke fills no whole pixel, so in pale text it is paler still.
				g.least = min(faint, contrast/3)
			}
			switch {
			case mode == pdfium.ModeInvisible, mode == pdfium.ModeClip:
				hidden[g] = true
			case plausible && inked(full, bare, g, contested):
			case inked(full, bare, g, nil):
				doubtful = append(doubtful, g)
			default:
				hidden[g] = true
			}
		}
	}

	twins := newTwinIndex(glyphs)
	for _, b := range batches(doubtful) {
		area := s.around(b.glyphs)
		showOnly(s.texts, b.items)
		alone := s.page.Render(s.size, area)
		showExcept(s.texts, b.items)
		without := s.page.Render(s.size, area)
		for _, g := range b.glyphs {
			box := g.pixels().Intersect(area)
			standsOut, matters := inked(alone, bare, g, nil), inked(full, without, g, nil)
			if standsOut {
				// Either of two copies can go, and the page looks the same.
				hidden[g] = !matters && len(twins.of(g)) == 0
				continue
			}
			// White on a black glyph, such as a digit in a disc, is seen too.
			backed := share(box, func(x, y int) bool { return differs(without.NRGBAAt(x, y), bare.NRGBAAt(x, y)) })
			hidden[g] = !matters || backed < 0.98
		}
		alone.Close()
		without.Close()
	}
	return filter(glyphs, func(g *glyph) bool {
		return hidden[g] && !slices.ContainsFunc(twins.of(g), func(t *glyph) bool { return !hidden[t] })
	})
}

// contested returns a test for the pixels that more than one item may have inked.
func (s *scene) contested(area image.Rectangle) func(x, y int) bool {
	const several = -1
	owners := make([]int32, area.Dx()*area.Dy())
	index := func(x, y int) int { return (y-area.Min.Y)*area.Dx() + x - area.Min.X }
	for i, it := range s.texts {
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

// A batch is glyphs whose items keep clear of each other, so that one render tests them all.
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

// A twinIndex finds a character that is drawn twice in one place, for a
// shadow, an outline or a false bold.
type twinIndex map[rune][]*glyph

func newTwinIndex(glyphs []*glyph) twinIndex {
	index := twinIndex{}
	for _, g := range glyphs {
		index[g.Rune] = append(index[g.Rune], g)
	}
	return index
}

func (index twinIndex) of(g *glyph) []*glyph {
	return filter(index[g.Rune], func(t *glyph) bool {
		return t.item != g.item && t.Box.Intersect(g.Box).Area() > 0.6*max(t.Box.Area(), g.Box.Area())
	})
}
