package pdf

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding/charmap"
)

// A typesetter writes text in Helvetica, which every viewer has. A character
// that Helvetica lacks is drawn as a question mark, and still extracts as itself.
type typesetter struct {
	extra []rune // each has a code in one of the fonts after the first
	index map[rune]int
}

// Codes of the fonts for foreign characters. Parsers treat lower ones specially.
const firstCode, codesPerFont = 33, 94

// widths returns Helvetica's advances, in ems, by Windows-1252 code.
var widths = sync.OnceValue(func() (w [256]float64) {
	f := fpdf.New("P", "pt", "A4", "")
	f.SetFont("Helvetica", "", 1)
	for code := range w {
		w[code] = f.GetStringWidth(string([]byte{byte(code)}))
	}
	return w
})

func encodeWindows1252(r rune) (code byte, ok bool) {
	code, ok = charmap.Windows1252.EncodeRune(r)
	if !ok || r < ' ' || r == 0x7f || r == 0xad {
		return '?', false
	}
	return code, true
}

func textWidth(s string) (ems float64) {
	w := widths()
	for _, r := range s {
		code, _ := encodeWindows1252(r)
		ems += w[code]
	}
	return ems
}

// wrap breaks text into lines no wider than ems. It splits a word only if the
// word is wider than a line.
func wrap(text string, ems float64) []string {
	var lines []string
	for paragraph := range strings.Lines(text) {
		var line strings.Builder
		used := 0.0
		put := func(s string) {
			line.WriteString(s)
			used += textWidth(s)
		}
		fit := func(s string) {
			if used > 0 && used+textWidth(s) > ems {
				lines = append(lines, line.String())
				line.Reset()
				used = 0
			}
		}
		for word := range strings.FieldsSeq(paragraph) {
			if fit(" " + word); used > 0 {
				put(" ")
			}
			for _, r := range word {
				fit(string(r))
				put(string(r))
			}
		}
		lines = append(lines, line.String())
	}
	return lines
}

func fontName(i int) string { return fmt.Sprintf("Plain%d", i) }

func (t *typesetter) encode(r rune) (font int, code byte) {
	if code, ok := encodeWindows1252(r); ok {
		return 0, code
	}
	i, ok := t.index[r]
	if !ok {
		if t.index == nil {
			t.index = map[rune]int{}
		}
		i = len(t.extra)
		t.index[r], t.extra = i, append(t.extra, r)
	}
	return 1 + i/codesPerFont, byte(firstCode + i%codesPerFont)
}

// line appends the operators that draw one line with its baseline at (x, y).
func (t *typesetter) line(b []byte, text string, size, x, y float64) []byte {
	if text == "" {
		return b
	}
	b = fmt.Appendf(b, "BT %.2f %.2f Td", x, y)
	current := -1
	for _, r := range text {
		font, code := t.encode(r)
		if font != current {
			if current >= 0 {
				b = append(b, ") Tj"...)
			}
			b, current = fmt.Appendf(b, " /%s %g Tf (", fontName(font), size), font
		}
		if code == '(' || code == ')' || code == '\\' {
			b = append(b, '\\')
		}
		b = append(b, code)
	}
	return append(b, ") Tj ET\n"...)
}

// addFonts adds to f the fonts of every line so far, and names them in fonts.
func (t *typesetter) addFonts(f *file, fonts dict) {
	helvetica := func(encoding object) dict {
		return dict{"Type": atom("/Font"), "Subtype": atom("/Type1"), "BaseFont": atom("/Helvetica"), "Encoding": encoding}
	}
	fonts[fontName(0)] = f.add(helvetica(atom("/WinAnsiEncoding")))
	i := 0
	for runes := range slices.Chunk(t.extra, codesPerFont) {
		glyphs := array{firstCode}
		cmap := fmt.Appendf(nil, "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n/CMapType 2 def\n"+
			"1 begincodespacerange\n<00> <FF>\nendcodespacerange\n%d beginbfchar\n", len(runes))
		for j, r := range runes {
			glyphs = append(glyphs, atom("/question"))
			cmap = fmt.Appendf(cmap, "<%02X> <%s>\n", firstCode+j, utf16Hex(string(r)))
		}
		cmap = append(cmap, "endbfchar\nendcmap\nCMapName currentdict /CMap defineresource pop\nend\nend"...)
		font := helvetica(dict{"Differences": glyphs})
		font["ToUnicode"] = f.add(stream(cmap))
		i++
		fonts[fontName(i)] = f.add(font)
	}
}
