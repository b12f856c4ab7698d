package webpage

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mazznoer/csscolorparser"
)

// A page is judged as a desktop browser shows it, in a window of this size.
const (
	windowWidth, windowHeight = 1280, 800
	rootFontSize              = 16
)

var (
	quantity = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([a-z]*|%)$`)
	units    = map[string]float64{
		"": 1, "px": 1, "pt": 96.0 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "q": 96 / 101.6,
		"rem": rootFontSize, "vw": windowWidth / 100.0, "vh": windowHeight / 100.0,
		"vmin": windowHeight / 100.0, "vmax": windowWidth / 100.0,
		"deg": 1, "turn": 360, "rad": 180 / math.Pi, "grad": 0.9,
	}
)

// measure returns a number, a length in pixels or an angle in degrees, given
// the size of an em and of 100%. It returns NaN, which fails every comparison,
// for a keyword or a missing value.
func measure(s string, em, whole float64) float64 {
	if s == "" || len(s) > 256 {
		return math.NaN()
	}
	if m := quantity.FindStringSubmatch(s); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		switch m[2] {
		case "%":
			return n * whole / 100
		case "em", "lh":
			return n * em
		case "ex", "ch":
			return n * em / 2
		}
		if unit, ok := units[m[2]]; ok {
			return n * unit
		}
	}
	name, arguments := function(s)
	var v []float64
	for _, argument := range split(arguments, ",") {
		v = append(v, calculate(argument, em, whole))
	}
	switch {
	case len(v) == 1 && (name == "calc" || name == ""):
		return v[0]
	case len(v) > 0 && name == "min":
		return slices.Min(v)
	case len(v) > 0 && name == "max":
		return slices.Max(v)
	case len(v) == 3 && name == "clamp":
		return max(v[0], min(v[1], v[2]))
	}
	return math.NaN()
}

// calculate evaluates the inside of calc().
func calculate(s string, em, whole float64) float64 {
	sum, term, operator := 0.0, 0.0, "+"
	for i, word := range split(strings.NewReplacer("*", " * ", "/", " / ").Replace(s), " ") {
		if i%2 == 1 {
			operator = word
			continue
		}
		switch v := measure(word, em, whole); operator {
		case "+":
			sum, term = sum+term, v
		case "-":
			sum, term = sum+term, -v
		case "*":
			term *= v
		case "/":
			term /= v
		default:
			return math.NaN()
		}
	}
	return sum + term
}

func number(s string) float64 { return measure(s, math.NaN(), 1) }

// or returns v, or fallback if v is NaN.
func or(v, fallback float64) float64 {
	if math.IsNaN(v) {
		return fallback
	}
	return v
}

var fontSizes = map[string]float64{
	"xx-small": 9, "x-small": 10, "small": 13, "medium": 16, "large": 18, "x-large": 24, "xx-large": 32, "xxx-large": 48, "initial": 16,
}

// fontSize returns the size that a value gives, or NaN if it is not a size.
func fontSize(value string, parent float64) float64 {
	if size, ok := fontSizes[value]; ok {
		return size
	}
	switch value {
	case "smaller":
		return parent / 1.2
	case "larger":
		return parent * 1.2
	}
	return measure(value, parent, parent)
}

// A color has channels from 0 to 1.
type color = csscolorparser.Color

var (
	black = color{A: 1}
	white = color{R: 1, G: 1, B: 1, A: 1}

	systemColors = map[string]color{"canvas": white, "window": white, "field": white, "canvastext": black, "initial": black}
	bareHex      = regexp.MustCompile(`^[0-9a-f]+$`)
)

func parseColor(s string) (color, bool) {
	if c, ok := systemColors[s]; ok {
		return c, true
	}
	if s == "" || bareHex.MatchString(s) { // the library takes "fff" for a colour; CSS does not
		return color{}, false
	}
	c, err := csscolorparser.Parse(s)
	return c.Clamp(), err == nil
}

// over returns what top looks like on an opaque colour.
func over(top, under color) color {
	mix := func(a, b float64) float64 { return a*top.A + b*(1-top.A) }
	return color{R: mix(top.R, under.R), G: mix(top.G, under.G), B: mix(top.B, under.B), A: 1}
}

// minContrast is the least difference in any channel that counts as a contrast.
const minContrast = 20.0 / 255

func contrasts(a, b color) bool {
	return max(math.Abs(a.R-b.R), math.Abs(a.G-b.G), math.Abs(a.B-b.B)) >= minContrast
}
