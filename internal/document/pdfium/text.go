package pdfium

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A small file can draw one stream many times, so its size does not bound its text.
const maxPageChars, maxChars = 250_000, 20_000_000

// A Char is a character that PDFium extracts from a page.
type Char struct {
	Rune rune
	// The rest is zero for the spaces and line ends that PDFium adds.
	Object   Object
	Box      Rect // around the glyph's ink, in the page's coordinates
	Unmapped bool // the font does not say which character the glyph is
}

// Text returns the text of the page, with LF line ends.
func (p Page) Text() string {
	var b strings.Builder
	p.eachRune(func(_, _ uint64, r rune) { b.WriteRune(r) })
	return b.String()
}

// Chars returns the characters of [Page.Text].
func (p Page) Chars() []Char {
	var chars []Char
	p.eachRune(func(text, i uint64, r rune) {
		c := Char{Rune: r}
		if r != ' ' && r != '\n' {
			c.Object = Object{p.in, p.in.call("FPDFText_GetTextObject", text, i)}
			c.Unmapped = p.in.int("FPDFText_HasUnicodeMapError", text, i) == 1
			p.in.call("FPDFText_GetCharBox", text, i, p.in.slot(0), p.in.slot(2), p.in.slot(1), p.in.slot(3))
			c.Box = Rect{p.in.f64(p.in.slot(0)), p.in.f64(p.in.slot(1)), p.in.f64(p.in.slot(2)), p.in.f64(p.in.slot(3))}
		}
		chars = append(chars, c)
	})
	return chars
}

func (p Page) eachRune(visit func(text, index uint64, r rune)) {
	text := p.in.call("FPDFText_LoadPage", p.handle)
	defer p.in.call("FPDFText_ClosePage", text)
	at := func(i uint64) rune { return rune(p.in.call("FPDFText_GetUnicode", text, i)) }
	count := uint64(max(p.in.int("FPDFText_CountChars", text), 0))
	if p.in.extracted += int(count); count > maxPageChars || p.in.extracted > maxChars {
		panic(trap{fmt.Errorf("it has more than the limit of %d characters on a page or %d in all", maxPageChars, maxChars)})
	}
	for i := uint64(0); i < count; i++ {
		const hyphenAtLineEnd = 2
		switch r := at(i); {
		case r == '\r', r == 0:
		case r == hyphenAtLineEnd && p.in.int("FPDFText_IsHyphen", text, i) == 1:
			visit(text, i, '-')
			visit(text, i, '\n')
		case utf16.IsSurrogate(r):
			r = utf16.DecodeRune(r, at(i+1))
			visit(text, i, r)
			if r != unicode.ReplacementChar {
				i++
			}
		default:
			visit(text, i, r)
		}
	}
}
