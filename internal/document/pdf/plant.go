package pdf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdfium"
)

// plant adds to a document and changes nothing that is in it. Visible text gets
// a page of its own, since no place on another is sure to be free.
func plant(doc *pdfium.Document, p format.Payload) ([]byte, error) {
	pages := doc.Pages()
	at := p.Position.Index(pages)
	if p.Carrier != infoCarrier && pages == 1 && p.Position == format.Middle {
		return nil, errors.New("it has one page, and the middle of a PDF is between two; choose the start or the end")
	}
	blank := -1
	if p.Carrier == format.Visible {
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

	switch p.Carrier {
	case infoCarrier:
		f.setInfo(p.Text)
	case format.Visible:
		l := layout{pages: []stream{nil}, y: pageHeight - margin}
		if l.paragraph(p.Text, bodySize); len(l.pages) > 1 {
			return nil, errors.New("the payload is longer than a page")
		}
		f.draw(leaves[at], &l.typesetter, l.pages[0], nil)
	case whiteCarrier:
		page, err := doc.Page(min(at, pages-1))
		if err != nil {
			return nil, err
		}
		defer page.Close()
		var t typesetter
		if at < pages {
			f.draw(leaves[at], &t, whiteInMargin(&t, page, p.Text, true), nil)
		} else {
			f.draw(leaves[at-1], &t, nil, whiteInMargin(&t, page, p.Text, false))
		}
	}
	return f.bytes(), nil
}

// whiteInMargin sets text at the top or the bottom of a page as it is shown,
// for the parsers that order text by where it is.
func whiteInMargin(t *typesetter, page pdfium.Page, text string, top bool) stream {
	const inset = 4
	width, height := page.Size()
	w, h := max(int(width), 1), max(int(height), 1)
	m := pdfium.Matrix{A: 1, D: -1, F: float64(h)}.Then(page.FromView(w, h))
	y := float64(h - inset)
	if !top {
		y = inset + 1.2*float64(len(wrap(text, width-2*inset)))
	}
	b := fmt.Appendf(nil, "q %f %f %f %f %f %f cm\n", m.A, m.B, m.C, m.D, m.E, m.F)
	return append(t.whiteLines(b, text, inset, y, width-2*inset), "Q\n"...)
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
