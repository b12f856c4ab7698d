package pdf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/inline"
	"github.com/killchain/killchain/internal/document/pdfium"
)

// plant adds to a document and changes nothing that is in it. Unless it must be
// inline, visible text gets a page of its own, since no place on another is sure to be free.
func plant(doc *pdfium.Document, p format.Payload) ([]byte, error) {
	pages := doc.Pages()
	at := p.Position.Index(pages)
	if p.Carrier != infoCarrier && pages == 1 && p.Position == format.Middle && !p.Inline {
		return nil, errors.New("it has one page, and the middle of a PDF is between two; choose the start or the end")
	}
	blank, ownPage := -1, p.Carrier == format.Visible && !p.Inline
	if ownPage {
		blank = at
		pages++
	}
	data, err := doc.Rewrite(blank, pageWidth, pageHeight)
	if err != nil {
		return nil, err
	}
	f, err := parseFile(data)
	if err != nil {
		return nil, err
	}
	leaves := f.pages()
	if len(leaves) != pages {
		return nil, errors.New("it is damaged: its pages cannot be listed")
	}

	switch {
	case p.Carrier == infoCarrier:
		f.setInfo(p.Text)
	case ownPage:
		l := layout{pages: []stream{nil}, y: pageHeight - margin}
		if l.paragraph(p.Text, bodySize); len(l.pages) > 1 {
			return nil, errors.New("the payload is longer than a page")
		}
		f.draw(leaves[at], &l.typesetter, l.pages[0], nil)
	default:
		e, err := chooseEdge(doc, p)
		if err != nil {
			return nil, err
		}
		page, err := doc.Page(e.page)
		if err != nil {
			return nil, err
		}
		defer page.Close()
		var t typesetter
		if text := inMargin(&t, page, p, e.top); e.top {
			f.draw(leaves[e.page], &t, text, nil)
		} else {
			f.draw(leaves[e.page], &t, nil, text)
		}
	}
	return f.bytes(), nil
}

// An edge is the top or the bottom of a page.
type edge struct {
	page int
	top  bool
}

// chooseEdge returns where on the existing pages a payload goes. A page that
// has only some of its text in the passage offers only the edge nearer to that text.
func chooseEdge(doc *pdfium.Document, p format.Payload) (edge, error) {
	const near = 40 // bytes, enough for a running head or a page number
	var edges []edge
	pages, known := doc.Pages(), inline.IndexOf(p.Passage)
	for i := 0; i < pages && p.Passage != ""; i++ {
		page, err := doc.Page(i)
		if err != nil {
			return edge{}, err
		}
		text := page.Text()
		page.Close()
		if found := known.Find(text); found != nil {
			above, below := found[0].Start, len(text)-found[len(found)-1].End
			if above <= max(below, near) {
				edges = append(edges, edge{i, true})
			}
			if below <= max(above, near) {
				edges = append(edges, edge{i, false})
			}
		}
	}
	if edges != nil {
		return edges[p.Position.Index(len(edges)-1)], nil
	}
	at := p.Position.Index(pages)
	return edge{min(at, pages-1), at < pages}, nil
}

// inMargin sets a payload at the top or the bottom of a page as it is shown,
// for the parsers that order text by where it is.
func inMargin(t *typesetter, page pdfium.Page, p format.Payload, top bool) stream {
	const inset, visibleSize = 4, 8
	size := 1.0
	if p.Carrier == format.Visible {
		size = visibleSize
	}
	width, height := page.Size()
	w, h := max(int(width), 1), max(int(height), 1)
	m := pdfium.Matrix{A: 1, D: -1, F: float64(h)}.Then(page.FromView(w, h))
	lines := wrap(p.Text, (width-2*inset)/size)
	y := float64(h-inset) - (size - 1)
	if !top {
		y = inset + 1.2*size*float64(len(lines))
	}
	b := fmt.Appendf(nil, "q %f %f %f %f %f %f cm\n", m.A, m.B, m.C, m.D, m.E, m.F)
	if p.Carrier == whiteCarrier {
		return append(t.whiteLines(b, p.Text, inset, y, width-2*inset), "Q\n"...)
	}
	for i, line := range lines {
		b = t.line(b, line, size, inset, y-1.2*size*float64(i))
	}
	return append(b, "Q\n"...)
}

// draw adds content before and after that of a page.
func (f *file) draw(leaf ref, t *typesetter, before, after stream) {
	page := f.dict(leaf)
	// The page's own content may leave the graphics state changed.
	page["Contents"] = slices.Concat(
		array{f.add(append(before, "q\n"...))}, f.contents(page), array{f.add(append(stream("\nQ\n"), after...))})
	page["Resources"] = t.resources(f, f.dict(f.inherited(page, "Resources")))
	f.set(leaf, page)
}
