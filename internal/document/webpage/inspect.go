package webpage

import (
	"cmp"
	"context"
	"strings"

	"golang.org/x/net/html"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/visibility"
)

// inspectWithTimeout works out each element's style, and lays nothing out. The
// whole document counts as page 1. Without a path, no linked style sheet is read.
func inspectWithTimeout(ctx context.Context, data []byte, path string, limits format.Limits) (visibility.Inspection, error) {
	ctx, cancel := limits.WithTimeout(ctx)
	defer cancel()
	// Matching one crafted selector can take years and cannot be interrupted,
	// so the caller does not wait for it.
	type result struct {
		inspection visibility.Inspection
		err        error
	}
	done := make(chan result, 1)
	go func() {
		inspection, err := inspect(ctx, data, path)
		done <- result{inspection, err}
	}()
	select {
	case r := <-done:
		return r.inspection, cmp.Or(context.Cause(ctx), r.err)
	case <-ctx.Done():
		return visibility.Inspection{}, context.Cause(ctx)
	}
}

type inspector struct {
	styles   *styles
	out      writer
	notes    []visibility.Span
	scripted bool
}

func inspect(ctx context.Context, data []byte, path string) (visibility.Inspection, error) {
	root, err := parse(data)
	if err != nil {
		return visibility.Inspection{}, err
	}
	styles, err := collectStyles(root, path)
	if err != nil {
		return visibility.Inspection{}, err
	}
	var body visibility.Builder
	in := inspector{styles: styles, out: writer{emit: func(kind visibility.Kind, s string) { body.Add(1, kind, s) }}}
	in.children(ctx, root, nil, initialAppearance, false)
	for _, text := range styles.unchecked {
		in.note(visibility.Unchecked, text)
	}
	if in.scripted {
		in.note(visibility.Unchecked, "The page has scripts, which were not run.")
	}
	return visibility.Inspection{Pages: 1, Body: body.Spans(), Notes: in.notes}, nil
}

func (in *inspector) note(kind visibility.Kind, text string) {
	if strings.TrimSpace(text) != "" {
		in.notes = append(in.notes, visibility.Span{Page: 1, Kind: kind, Text: text})
	}
}

// A child is a node with its style. Only an element has properties.
type child struct {
	node *html.Node
	box  box
	vars *variables
}

// children reads what is inside parent, an element with the given properties and appearance.
func (in *inspector) children(ctx context.Context, parent *html.Node, p properties, a appearance, pre bool) {
	var all []child
	for n := range parent.ChildNodes() {
		if ctx.Err() != nil {
			return
		}
		c := child{node: n}
		if n.Type == html.ElementNode {
			c.box.properties, c.vars = resolve(in.styles.cascade(n), a.vars)
		}
		c.box.em = a.fontSize
		all = append(all, c)
	}
	layers := findLayers(parent, p, all)

	for i, c := range all {
		outer := layers.appearanceOf(i, c, a)
		outer.collapsed = a.collapsed || parent.Data == "details" && !has(parent, "open") && c.node.Data != "summary"
		switch c.node.Type {
		case html.TextNode:
			in.out.text(outer.kind(), c.node.Data, pre)
		case html.CommentNode:
			in.note(visibility.Comment, c.node.Data)
		case html.ElementNode:
			outer.vars = c.vars
			in.element(ctx, c, outer.child(c.node, c.box.properties), pre)
		}
	}
}

func (in *inspector) element(ctx context.Context, c child, a appearance, pre bool) {
	for _, key := range []string{"alt", "title", "aria-label", "aria-description"} {
		in.note(visibility.Alternate, value(c.node, key))
	}
	switch {
	case isCode(c.node):
		if kind := value(c.node, "type"); strings.Contains(kind, "json") {
			in.note(visibility.Metadata, kind+": "+content(c.node))
		} else if c.node.Data == "script" {
			in.scripted = true
		}
	case c.node.Data == "meta":
		if name := cmp.Or(value(c.node, "name"), value(c.node, "property")); name != "" && name != "viewport" {
			in.note(visibility.Metadata, name+": "+value(c.node, "content"))
		}
	case c.node.Data == "input" && strings.EqualFold(value(c.node, "type"), "hidden"):
		in.note(visibility.Annotation, value(c.node, "value"))
	case isTitle(c.node):
		in.note(visibility.Metadata, "title: "+content(c.node))
	case c.node.Namespace == "svg" && (c.node.Data == "title" || c.node.Data == "desc"):
		in.note(visibility.Alternate, content(c.node))
	default:
		in.out.gap(gapAround(c.node))
		in.children(ctx, c.node, c.box.properties, a, pre || c.node.Data == "pre")
		in.out.gap(gapAround(c.node))
	}
}

// content returns all the text inside n.
func content(n *html.Node) string {
	var b strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			b.WriteString(d.Data)
		}
	}
	return b.String()
}
