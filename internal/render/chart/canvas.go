// Package chart draws a report's figures as SVG.
//
// Each function returns one [Panel]. A page shows panels one by one, and lets
// them flow; a [Figure] puts them in a file. Colours are attributes, which any
// SVG reader understands, and classes, with which a page can theme them.
package chart

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/killchain/killchain/internal/render/terminal"
)

// A Panel is one drawing.
type Panel struct {
	Width, Height float64
	title         string // for a reader who cannot see it
	linked, plain string // the elements, with links to trials and without
}

const fonts = `font-family="system-ui, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="12"`

// Inline returns the panel as an element for a page.
func (p Panel) Inline() string {
	return fmt.Sprintf(`<svg class="chart" role="group" aria-label="%s" width="%[2]s" height="%[3]s" viewBox="0 0 %[2]s %[3]s" %s>%s</svg>`,
		escape(p.title), number(p.Width), number(p.Height), fonts, p.linked)
}

// A Figure is panels that belong together.
type Figure struct {
	ID, Title, Caption string
	Panels             []Panel
	Legend             []Series
}

// Keys returns a small panel for each entry of the legend.
func (f Figure) Keys() []Panel {
	keys := make([]Panel, len(f.Legend))
	for i, s := range f.Legend {
		var c canvas
		c.sample(0, 10, s)
		c.text(34, 14, s.Name, font{})
		keys[i] = c.panel(s.Name, 38+measure(s.Name, font{}), 20)
	}
	return keys
}

// SVG returns the figure as a file of its own.
func (f Figure) SVG() []byte {
	const margin, gap, line = 12.0, 20.0, 1000.0
	var (
		body         strings.Builder
		right, below = 0.0, margin - gap
	)
	flow := func(panels []Panel, room, leading float64) {
		x, top := margin, below+gap
		for _, p := range panels {
			if x > margin && x+p.Width > room {
				x, top = margin, below+leading
			}
			fmt.Fprintf(&body, "<g transform=\"translate(%s %s)\">%s</g>\n", number(x), number(top), p.plain)
			right, below, x = max(right, x+p.Width), max(below, top+p.Height), x+p.Width+gap
		}
	}
	flow(f.Panels, line, gap)
	flow(f.Keys(), right, 0)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %[1]s %[2]s" stroke="none" %s>
<title>%s</title>
<desc>%s</desc>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, number(right+margin), number(below+margin), fonts, escape(f.Title), escape(f.Caption), &body)
}

// escape makes recorded text safe in an element or an attribute, and valid XML.
func escape(s string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if r == 0xfffe || r == 0xffff {
			return unicode.ReplacementChar
		}
		return r
	}, terminal.Line(s)))
}

func number(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }

// A color has a name for a page's style sheet, and a value for paper.
type color struct{ name, hex string }

// The hues are those of Okabe and Ito, which colour-blind readers can tell apart.
var (
	ink    = color{"ink", "#1b1f24"}
	muted  = color{"muted", "#59636e"}
	rule   = color{"rule", "#d5dae0"}
	wash   = color{"wash", "#f1f3f5"}
	paper  = color{"paper", "#ffffff"}
	blue   = color{"blue", "#0072b2"}
	red    = color{"red", "#d55e00"}
	green  = color{"green", "#009e73"}
	pink   = color{"pink", "#cc79a7"}
	orange = color{"orange", "#e69f00"}
	sky    = color{"sky", "#56b4e9"}
)

// A paint says how to fill and outline a shape. What is zero is left out.
type paint struct {
	fill, stroke   color
	opacity, width float64
	dashed         bool
}

func (p paint) String() string {
	s, classes := `fill="none"`, []string{}
	if p.fill.hex != "" {
		s, classes = `fill="`+p.fill.hex+`"`, append(classes, "f-"+p.fill.name)
	}
	if p.stroke.hex != "" {
		s, classes = s+` stroke="`+p.stroke.hex+`"`, append(classes, "s-"+p.stroke.name)
	}
	if p.opacity > 0 {
		s += fmt.Sprintf(` fill-opacity="%.2f"`, p.opacity)
	}
	if p.width > 0 {
		s += ` stroke-width="` + number(p.width) + `"`
	}
	if p.dashed {
		s += ` stroke-dasharray="4 3"`
	}
	return s + ` class="` + strings.Join(classes, " ") + `"`
}

// A font says how to set text. The zero one is 12 high, in ink, from the left.
type font struct {
	size   float64
	bold   bool
	muted  bool
	anchor string
}

const middle, end = "middle", "end"

var (
	heading = font{size: 13, bold: true}
	small   = font{size: 11, muted: true}
)

func (f font) at(anchor string) font {
	f.anchor = anchor
	return f
}

// measure estimates the width of text, generously, as the reader's font is not known.
func measure(text string, f font) (width float64) {
	for _, r := range terminal.Line(text) {
		switch {
		case r >= 0x2e80 || strings.ContainsRune("mwMW%@→", r):
			width++
		case strings.ContainsRune(" ijlftr.,:;/()[]-", r):
			width += 0.38
		case unicode.IsUpper(r):
			width += 0.72
		default:
			width += 0.62
		}
	}
	if f.bold {
		width *= 1.1
	}
	if f.size > 0 {
		return width * f.size
	}
	return width * 12
}

// wrap breaks text into lines, after a space or a separator where it can.
func wrap(text string, f font, room float64) (lines []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := 1
		for n < len(rest) && measure(string(rest[:n+1]), f) <= room {
			n++
		}
		for i := n; n < len(rest) && i > n/3; i-- {
			if rest[i] == ' ' || strings.ContainsRune("/_-+@:", rest[i-1]) {
				n = i
				break
			}
		}
		lines, rest = append(lines, string(rest[:n])), rest[n:]
	}
	return lines
}

type point struct{ x, y float64 }

// A canvas gathers the elements of a panel.
type canvas struct{ linked, plain strings.Builder }

func (c *canvas) panel(title string, width, height float64) Panel {
	return Panel{math.Ceil(width), math.Ceil(height), title, c.linked.String(), c.plain.String()}
}

func (c *canvas) add(format string, args ...any) {
	element := fmt.Sprintf(format, args...)
	c.linked.WriteString(element)
	c.plain.WriteString(element)
}

// link makes what draw adds lead to some trials, with a tip for the pointer.
func (c *canvas) link(href, tip string, draw func()) {
	if href == "" {
		draw()
		return
	}
	fmt.Fprintf(&c.linked, `<a href="%s"><title>%s</title>`, html.EscapeString(href), escape(tip))
	draw()
	c.linked.WriteString("</a>")
}

func (c *canvas) rect(x, y, width, height float64, p paint) {
	c.add(`<rect x="%s" y="%s" width="%s" height="%s" %s/>`, number(x), number(y), number(width), number(height), p)
}

func (c *canvas) line(p paint, points ...point) { c.poly("polyline", p, points) }

func (c *canvas) shape(p paint, points ...point) { c.poly("polygon", p, points) }

func (c *canvas) poly(element string, p paint, points []point) {
	pairs := make([]string, len(points))
	for i, at := range points {
		pairs[i] = number(at.x) + "," + number(at.y)
	}
	c.add(`<%s points="%s" %s/>`, element, strings.Join(pairs, " "), p)
}

func (c *canvas) text(x, y float64, text string, f font) {
	attributes := paint{fill: ink}.String()
	if f.muted {
		attributes = paint{fill: muted}.String()
	}
	if f.size > 0 {
		attributes += ` font-size="` + number(f.size) + `"`
	}
	if f.bold {
		attributes += ` font-weight="600"`
	}
	if f.anchor != "" {
		attributes += ` text-anchor="` + f.anchor + `"`
	}
	c.add(`<text x="%s" y="%s" %s>%s</text>`, number(x), number(y), attributes, escape(text))
}

// leading is the distance between lines of text.
const leading = 15

// lines sets text from a top edge down, and returns its bottom edge.
func (c *canvas) lines(x, top float64, lines []string, f font) float64 {
	for _, line := range lines {
		top += leading
		c.text(x, top-3, line, f)
	}
	return top
}

// title heads a panel, and returns where its content begins.
func (c *canvas) title(text string, room float64) float64 {
	if text == "" {
		return 0
	}
	return c.lines(0, 0, wrap(text, heading, room), heading) + 8
}
