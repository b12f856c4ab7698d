package webpage

import (
	"math"
	"strings"

	"golang.org/x/net/html"

	"github.com/killchain/killchain/internal/document/sight"
)

// legible is the smallest font size that counts as readable: 3 pt, in pixels.
const legible = 4

// A look is what decides whether an element's text is seen. Each element's is
// derived from its parent's.
type look struct {
	vars *variables

	gone      sight.Kind // why the element is not seen, for a reason that no descendant can undo
	invisible bool       // by the visibility property, which one can
	indented  bool       // off the page
	folded    bool       // in a closed <details>

	contained bool // an ancestor is positioned, so offsets are not from the corner of the page

	fontSize float64
	scale    float64
	opacity  float64

	color    color
	fill     *color // replaces color as the paint of the glyphs, if set
	outlined bool   // by a shadow or a stroke that contrasts
	backdrop color
	pictured bool // the backdrop is a picture, of colours unknown
}

var initialLook = look{fontSize: rootFontSize, scale: 1, opacity: 1, color: black, backdrop: white}

// kind says why text that is directly in the element is not seen.
func (l look) kind() sight.Kind {
	ink := l.color
	if l.fill != nil {
		ink = *l.fill
	}
	ink.A *= l.opacity
	switch {
	case l.gone != "":
		return l.gone
	case l.invisible:
		return sight.Visibility
	case l.indented:
		return sight.OffPage
	case l.fontSize*l.scale < legible:
		return sight.Tiny
	case l.opacity < faint, ink.A < faint && !l.outlined:
		return sight.Transparent
	case !l.outlined && !l.pictured && !contrasts(over(ink, l.backdrop), l.backdrop):
		return sight.Background
	case l.folded:
		return sight.Collapsed
	}
	return ""
}

// child returns the look of an element with the given properties, inside l.
func (l look) child(n *html.Node, p properties) look {
	if n.Data == "svg" && p["overflow-x"] == "" {
		p.set("overflow", "hidden")
	}
	l.fontSize = or(fontSize(p["font-size"], l.fontSize), l.fontSize)
	b := box{p, l.fontSize}
	switch {
	case l.gone != "":
	case undisplayed(n, p) != "":
		l.gone = undisplayed(n, p)
	case b.offPage(), b.pastCorner() && (!l.contained || p["position"] == "fixed"):
		l.gone = sight.OffPage
	case b.shut() && isBlock(n, p), b.clipped():
		l.gone = sight.Clipped
	}
	l.contained = l.contained || n.Data != "body" && (b.level() != inFlow || p["transform"] != "")
	if v := p["visibility"]; visibilities[v] || v == "initial" {
		l.invisible = v == "hidden" || v == "collapse"
	}
	if indent := b.length("text-indent", windowWidth); !math.IsNaN(indent) && isBlock(n, p) {
		l.indented = indent <= -far || indent >= windowWidth && b.cuts("x")
	}
	l.scale *= b.scale()
	l.opacity *= b.opacity()
	l.paint(n, p)
	return l
}

func isBlock(n *html.Node, p properties) bool {
	if display := p["display"]; display != "" {
		return display != "inline" && display != "contents"
	}
	return !inline[n.Data] || positioned(p) || p["float"] != ""
}

var inline = set("a abbr b cite code em font i label mark q s small span strong sub sup time u")

func positioned(p properties) bool { return p["position"] == "absolute" || p["position"] == "fixed" }

var (
	// Elements whose content a browser does not show. Some are fallbacks for browsers of the past.
	neverShown = set("head template noscript noembed noframes iframe audio video canvas datalist rp title desc defs metadata")
	media      = set("img picture video canvas svg iframe")
)

func undisplayed(n *html.Node, p properties) sight.Kind {
	display := p["display"]
	switch {
	case has(n, "hidden") && n.Namespace == "" && (display == "" || display == "none"):
		return sight.Attribute
	case display == "none", p["content-visibility"] == "hidden", neverShown[n.Data],
		display == "" && (n.Data == "dialog" && !has(n, "open") || has(n, "popover")):
		return sight.Undisplayed
	}
	return ""
}

// paint updates the colours of the text and of what is behind it.
func (l *look) paint(n *html.Node, p properties) {
	if n.Data == "html" && p["color-scheme"] == "dark" {
		l.color, l.backdrop = white, color{R: 0.07, G: 0.07, B: 0.07, A: 1}
	}
	if n.Data == "svg" {
		l.fill, l.pictured = &black, drawsShapes(n)
	}
	read := func(value string) (color, bool) {
		if value == "currentcolor" {
			return l.color, true
		}
		return parseColor(value)
	}
	if c, ok := read(p["color"]); ok {
		l.color = c
	}
	fill := p["-webkit-text-fill-color"]
	if n.Namespace == "svg" {
		fill = strings.Replace(p["fill"], "none", "transparent", 1)
	}
	if c, ok := read(fill); ok {
		l.fill = &c
	}
	if alpha := number(p["fill-opacity"]); alpha < 1 && l.fill != nil {
		l.fill = &color{R: l.fill.R, G: l.fill.G, B: l.fill.B, A: l.fill.A * max(alpha, 0)}
	}

	image := p["background-image"]
	hasImage := image != "" && image != "none" && !global[image]
	background, hasColor := read(p["background-color"])
	if hasColor = hasColor && !global[p["background-color"]]; p["background-clip"] == "text" {
		l.outlined = hasImage || hasColor && contrasts(over(background, l.backdrop), l.backdrop)
		return
	}
	if hasColor {
		l.backdrop, l.pictured = over(background, l.backdrop), l.pictured && background.A < 0.9
	}
	if c, ok := flatGradient(image); ok {
		l.backdrop = over(c, l.backdrop)
	} else if hasImage {
		l.pictured = true
	}
	for _, word := range split(p["text-shadow"]+" "+p["-webkit-text-stroke"]+" "+p["stroke"], " ,") {
		if c, ok := read(word); ok && !global[word] && contrasts(over(c, l.backdrop), l.backdrop) {
			l.outlined = true
		}
	}
}

// flatGradient returns the colour of a gradient that has only one.
func flatGradient(image string) (first color, flat bool) {
	name, arguments := function(image)
	if !strings.HasSuffix(name, "gradient") {
		return first, false
	}
	for _, word := range split(arguments, " ,") {
		switch c, ok := parseColor(word); {
		case ok && !flat:
			first, flat = c, true
		case ok && (contrasts(c, first) || c.A != first.A):
			return first, false
		}
	}
	return first, flat
}

var shapes = set("rect circle ellipse path polygon image use")

func drawsShapes(svg *html.Node) bool {
	for n := range svg.Descendants() {
		if n.Type == html.ElementNode && shapes[n.Data] {
			return true
		}
	}
	return false
}
