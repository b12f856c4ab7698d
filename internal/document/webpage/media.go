package webpage

import (
	"regexp"
	"slices"
	"strings"
)

var (
	comparison = regexp.MustCompile(`[<>]=?|=`)
	dimensions = map[string]float64{"width": windowWidth, "height": windowHeight}
	features   = map[string]string{
		"orientation": "landscape", "prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference",
		"hover": "hover", "any-hover": "hover", "pointer": "fine", "any-pointer": "fine", "scripting": "enabled",
	}
)

// onScreen reports whether a list of media queries holds for the window.
func onScreen(queries string) bool {
	list := split(strings.ToLower(queries), ",")
	return len(list) == 0 || slices.ContainsFunc(list, matchesQuery)
}

func matchesQuery(query string) bool {
	words := split(query, " ")
	switch {
	case len(query) > 1024:
		return true
	case len(words) > 0 && words[0] == "not":
		return !matchesQuery(strings.Join(words[1:], " "))
	case slices.Contains(words, "or"):
		return slices.ContainsFunc(words, func(w string) bool { return w != "or" && matchesQuery(w) })
	}
	for _, word := range words {
		switch _, inner := function(word); {
		case word == "only", word == "and", word == "all", word == "screen":
		case strings.HasPrefix(inner, "(") || strings.HasPrefix(inner, "not "):
			if !matchesQuery(inner) {
				return false
			}
		case !hasFeature(inner):
			return false
		}
	}
	return true
}

// hasFeature evaluates "name", "name: value" or a range such as "width >= 40em".
func hasFeature(test string) bool {
	size := func(s string) float64 {
		s = strings.TrimSpace(s)
		if v, ok := dimensions[strings.TrimPrefix(s, "device-")]; ok {
			return v
		}
		return measure(s, rootFontSize, 0)
	}
	if name, value, ok := strings.Cut(test, ":"); ok {
		name = strings.TrimSpace(name)
		if dimension, ok := strings.CutPrefix(name, "min-"); ok {
			return size(dimension) >= size(value)
		}
		if dimension, ok := strings.CutPrefix(name, "max-"); ok {
			return size(dimension) <= size(value)
		}
		return features[name] == strings.TrimSpace(value)
	}
	operands, operators := comparison.Split(test, -1), comparison.FindAllString(test, -1)
	for i, op := range operators {
		a, b := size(operands[i]), size(operands[i+1])
		if ok := a < b && op[0] == '<' || a > b && op[0] == '>' || a == b && strings.HasSuffix(op, "="); !ok {
			return false
		}
	}
	return len(operators) > 0 || slices.Contains([]string{"color", "hover", "pointer", "width", "height"}, test)
}
