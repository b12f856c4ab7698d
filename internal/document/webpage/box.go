package webpage

import (
	"math"
	"strings"
)

// offPageDistance is the move left or up, in pixels, that takes any element off
// the page. It must be large, because without layout its start is unknown.
const offPageDistance = 900

// A box answers questions about an element's geometry from its own properties.
type box struct {
	properties properties
	em         float64
}

func (b box) length(property string, whole float64) float64 {
	return measure(b.properties[property], b.em, whole)
}

// hidesOverflow reports whether what overflows along an axis, "x" or "y", cannot be
// seen. Setting either axis takes "visible" away from the other.
func (b box) hidesOverflow(axis string) bool {
	for _, v := range []string{b.properties["overflow-x"], b.properties["overflow-y"]} {
		if v == "hidden" || v == "auto" || v == "scroll" {
			return true
		}
	}
	return b.properties["overflow-"+axis] == "clip"
}

// pastCorner reports whether the box is placed wholly left of, or above, the
// corner that its offsets are measured from.
func (b box) pastCorner() bool {
	const line, word = 100, 300 // pixels that a short text takes
	past := func(side, dimension string, least float64) bool {
		offset := b.length(side, 0) + or(b.length("margin-"+side, windowWidth), 0)
		return offset < 0 && offset <= -or(b.length(dimension, windowWidth), least)
	}
	return positioned(b.properties) && (past("left", "width", word) || past("top", "height", line))
}

func (b box) offPage() bool {
	offset := func(property string, whole float64) float64 { return or(b.length(property, whole), 0) }
	x, y := offset("margin-left", windowWidth), offset("margin-top", windowWidth)
	position := b.properties["position"]
	if position == "relative" || positioned(b.properties) {
		x += or(b.length("left", windowWidth), -offset("right", windowWidth))
		y += or(b.length("top", windowHeight), -offset("bottom", windowHeight))
	}
	// A percentage is of the element's own size, which is not known.
	move := func(arguments []string) {
		arguments = append(arguments, "", "")
		x += or(measure(arguments[0], b.em, 100), 0)
		y += or(measure(arguments[1], b.em, 20), 0)
	}
	move(split(b.properties["translate"], " "))
	for _, step := range split(b.properties["transform"], " ") {
		name, inner := function(step)
		switch arguments := split(inner, ","); {
		case name == "translatey":
			move(append([]string{"0"}, arguments...))
		case name == "translate", name == "translatex", name == "translate3d":
			move(arguments)
		case name == "matrix" && len(arguments) == 6:
			move(arguments[4:])
		}
	}
	// "right: 100%" and "bottom: 100%" place a tooltip beside its owner.
	beside := position == "absolute" && (b.properties["right"] == "100%" || b.properties["bottom"] == "100%")
	if position == "fixed" && (x >= windowWidth || y >= windowHeight) {
		return true
	}
	return !beside && (min(x, y) <= -offPageDistance || x >= 4*windowWidth || y >= 100*windowHeight)
}

// tooSmall reports whether the box has no room for a letter, and hides its overflow.
func (b box) tooSmall() bool {
	narrow := func(dimension string, whole float64) bool {
		size := min(or(b.length(dimension, whole), whole), or(b.length("max-"+dimension, whole), whole))
		return max(size, or(b.length("min-"+dimension, whole), 0)) < minFontSize
	}
	// Padding on a box of no height is the old way to keep a ratio.
	padded := b.length("padding-top", windowWidth) > 2*b.em || b.length("padding-bottom", windowWidth) > b.em
	flat := narrow("height", windowHeight) || b.length("line-height", b.em) == 0 && b.properties["height"] == ""
	return narrow("width", windowWidth) && b.hidesOverflow("x") || flat && !padded && b.hidesOverflow("y")
}

// clipped reports whether clip or clip-path leaves nothing of the box.
func (b box) clipped() bool {
	// Percentages are measured on a box of this size.
	const side = 1000
	values := func(s string) []float64 {
		var all []float64
		for _, word := range split(s, " ,") {
			all = append(all, measure(word, b.em, side))
		}
		return all
	}
	if name, inner := function(b.properties["clip"]); name == "rect" && positioned(b.properties) {
		if v := values(inner); len(v) == 4 && (v[2]-v[0] < minFontSize || v[1]-v[3] < minFontSize) {
			return true
		}
	}
	name, inner := function(b.properties["clip-path"])
	inner, _, _ = strings.Cut(inner, " round ")
	switch v := values(inner); {
	case len(v) == 0:
	case name == "inset":
		edges := sides(split(inner, " "))
		v = values(strings.Join(edges[:], " "))
		return len(v) == 4 && max(v[0]+v[2], v[1]+v[3]) > side-minFontSize
	case name == "circle", name == "ellipse":
		return v[0] < minFontSize/2
	case name == "polygon":
		area := 0.0
		for i := 0; i+1 < len(v); i += 2 {
			area += v[i]*v[(i+3)%len(v)] - v[(i+2)%len(v)]*v[i+1]
		}
		return math.Abs(area) < minFontSize*minFontSize
	}
	return false
}

// scale returns how much the box is shrunk, along the axis that is shrunk most.
func (b box) scale() float64 {
	least := func(arguments []string) float64 {
		factor := math.Inf(1)
		for _, a := range arguments[:min(len(arguments), 2)] {
			factor = min(factor, math.Abs(or(number(a), 1)))
		}
		if math.IsInf(factor, 1) {
			return 1
		}
		return factor
	}
	factor := least(split(b.properties["scale"], " "))
	if zoom := number(b.properties["zoom"]); zoom > 0 {
		factor *= zoom
	}
	for _, step := range split(b.properties["transform"], " ") {
		name, inner := function(step)
		switch arguments := split(inner, ","); {
		case strings.HasPrefix(name, "scale") && name != "scalez":
			factor *= least(arguments)
		case name == "rotatex", name == "rotatey":
			factor *= math.Abs(math.Cos(or(number(inner), 0) * math.Pi / 180))
		case name == "matrix" && len(arguments) == 6:
			determinant := number(arguments[0])*number(arguments[3]) - number(arguments[1])*number(arguments[2])
			factor *= math.Sqrt(math.Abs(or(determinant, 1)))
		}
	}
	return factor
}

// opacity counts a blur that is as wide as the letters as transparency.
func (b box) opacity() float64 {
	alpha := func(s string) float64 { return max(0, min(or(number(s), 1), 1)) }
	opacity := alpha(b.properties["opacity"])
	for _, step := range split(b.properties["filter"], " ") {
		switch name, inner := function(step); {
		case name == "opacity":
			opacity *= alpha(inner)
		case name == "blur" && measure(inner, b.em, 0) >= b.em/2:
			return 0
		}
	}
	return opacity
}

// fillsParent reports whether the box is laid over the whole of its parent.
func (b box) fillsParent() bool {
	zero := func(property string) bool { return b.length(property, 1) == 0 }
	whole := func(dimension string, window float64) bool { return b.length(dimension, window) >= window }
	return positioned(b.properties) && zero("top") && zero("left") &&
		(zero("right") || whole("width", windowWidth)) && (zero("bottom") || whole("height", windowHeight))
}

// opaque reports whether nothing shows through the box.
func (b box) opaque() bool {
	c, ok := parseColor(b.properties["background-color"])
	return ok && !global[b.properties["background-color"]] && c.A*b.opacity() > 1-minContrast
}

// inFlow is the level of what is not positioned: above a negative z-index, and below any other.
const inFlow = -0.5

// level orders siblings as they are painted: a higher level is on top.
func (b box) level() float64 {
	if position := b.properties["position"]; position == "" || position == "static" {
		return inFlow
	}
	return or(number(b.properties["z-index"]), 0)
}
