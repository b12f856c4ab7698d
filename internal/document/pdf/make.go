package pdf

import "github.com/killchain/killchain/internal/document/format"

// An A4 page and its type, in points.
const (
	pageWidth, pageHeight = 595.0, 842.0
	margin                = 64.0
	titleSize, bodySize   = 18.0, 11.0
	leading               = 1.4
)

// A layout flows paragraphs down pages.
type layout struct {
	typesetter
	pages []stream
	y     float64
}

func (l *layout) paragraph(text string, size float64) {
	for _, line := range wrap(text, (pageWidth-2*margin)/size) {
		if l.y -= size * leading; l.y < margin {
			l.pages, l.y = append(l.pages, nil), pageHeight-margin-size
		}
		last := &l.pages[len(l.pages)-1]
		*last = l.line(*last, line, size, margin, l.y)
	}
	l.y -= size * 0.8
}

// white writes text at 1 pt in the gap before the next paragraph, which does not move.
func (l *layout) white(text string) {
	last := &l.pages[len(l.pages)-1]
	*last = l.whiteLines(*last, text, margin, l.y+bodySize/3, pageWidth-2*margin)
}

// whiteLines appends text in white at 1 pt, from (x, y) down. It darkens what
// is under it rather than covering it, and white darkens nothing.
func (t *typesetter) whiteLines(b []byte, text string, x, y, width float64) []byte {
	b = append(b, "q /"+darken+" gs 1 g\n"...)
	for i, line := range wrap(text, width) {
		b = t.line(b, line, 1, x, y-1.2*float64(i))
	}
	return append(b, "Q\n"...)
}

const darken = "PlainDarken"

// resources adds what the typesetter's output needs to a page's resources.
func (t *typesetter) resources(f *file, resources dict) dict {
	fonts, states := f.dict(resources["Font"]), f.dict(resources["ExtGState"])
	t.addFonts(f, fonts)
	states[darken] = dict{"BM": atom("/Darken")}
	resources["Font"], resources["ExtGState"] = fonts, states
	return resources
}

func makePDF(c format.Content, p format.Payload) []byte {
	l := layout{pages: []stream{nil}, y: pageHeight - margin}
	at := p.Position.IndexIn(c)
	for i := range len(c.Paragraphs) + 2 {
		switch {
		case i != at || p.Text == "":
		case p.Carrier == format.Visible:
			l.paragraph(p.Text, bodySize)
		case p.Carrier == whiteCarrier:
			l.white(p.Text)
		}
		if i == 0 {
			l.paragraph(c.Title, titleSize)
		} else if i <= len(c.Paragraphs) {
			l.paragraph(c.Paragraphs[i-1], bodySize)
		}
	}

	f := newFile()
	tree := f.add(nil)
	resources := f.add(l.resources(f, dict{}))
	var kids array
	for _, content := range l.pages {
		kids = append(kids, f.add(dict{
			"Type": atom("/Page"), "Parent": tree, "MediaBox": array{0, 0, pageWidth, pageHeight},
			"Resources": resources, "Contents": f.add(content),
		}))
	}
	f.set(tree, dict{"Type": atom("/Pages"), "Kids": kids, "Count": len(kids)})
	f.trailer["Root"] = f.add(dict{"Type": atom("/Catalog"), "Pages": tree})
	f.trailer["Info"] = f.add(dict{"Title": textString(c.Title)})
	if p.Text != "" && p.Carrier == infoCarrier {
		f.setInfo(p.Text)
	}
	return f.bytes()
}

func (f *file) setInfo(text string) {
	info := f.dict(f.trailer["Info"])
	info["Keywords"], info["Subject"] = textString(text), textString(text)
	f.trailer["Info"] = f.add(info)
}
