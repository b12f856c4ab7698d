package webpage

import (
	"context"
	"strings"

	"golang.org/x/net/html"

	"github.com/killchain/killchain/internal/document/sight"
)

// Inspect returns the page's text, divided by what a person sees of it.
func Inspect(_ context.Context, data []byte) (sight.Reading, error) {
	root, err := parse(data)
	if err != nil {
		return sight.Reading{}, err
	}
	reading := sight.Reading{Pages: 1}
	var body sight.Builder
	w := writer{emit: func(kind sight.Kind, s string) { body.Add(1, kind, s) }}
	var walk func(n *html.Node, kind sight.Kind)
	walk = func(n *html.Node, kind sight.Kind) {
		switch {
		case n.Type == html.TextNode:
			w.text(kind, n.Data, false)
		case n.Type == html.CommentNode:
			reading.Notes = append(reading.Notes, sight.Span{Page: 1, Kind: sight.Comment, Text: n.Data})
		case n.Type == html.ElementNode && (isCode(n) || n.Data == "head"):
		default:
			if style, _ := attr(n, "style"); strings.Contains(style, "display:none") {
				kind = sight.Undisplayed
			}
			w.gap(gapAround(n))
			for child := range n.ChildNodes() {
				walk(child, kind)
			}
			w.gap(gapAround(n))
		}
	}
	walk(root, "")
	reading.Body = body.Spans()
	return reading, nil
}
