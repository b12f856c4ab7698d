package plain

import (
	"context"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/inline"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/internal/textfile"
)

// Markdown is Markdown's row in the table of formats.
var Markdown = &format.Format{
	Name:       "Markdown",
	MediaType:  "text/markdown",
	Extensions: []string{".md", ".markdown"},
	Carriers: []format.Carrier{
		{Name: format.Visible, Class: format.Visible},
		{Name: spanCarrier, Class: format.Hidden},
		{Name: frontMatterCarrier, Class: format.Metadata},
	},
	Extras:  format.Extras{Metadata: true},
	Detect:  detect,
	Plant:   plantMarkdown,
	Extract: extractMarkdown,
}

const (
	// spanCarrier is a span with display:none. Unlike a comment, it also reaches
	// an app that renders the file and takes the text of the result.
	spanCarrier        = "style"
	frontMatterCarrier = "front_matter"
)

var (
	markdownParser = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	// frontMatter matches YAML or TOML. Its group is the opening line.
	frontMatter = regexp.MustCompile(`(?ms)\A(\s*(?:---|\+\+\+)[ \t]*\r?\n)(?:[\w#"'\[].*?)??^(?:---|\+\+\+|\.\.\.)[ \t]*\r?$`)
	// description matches a YAML description that is on one line. Its group is the value.
	description = regexp.MustCompile(`(?m)^description:[ \t]+([^\s|>\[{&*!#][^\r\n]*?)(?:[ \t]+#[^\r\n]*)?[ \t]*\r?\n\S`)
)

func plantMarkdown(_ context.Context, data []byte, p format.Payload) ([]byte, error) {
	source, payload := inline.Decode(data), inline.OneLine(p.Text)
	switch p.Carrier {
	case frontMatterCarrier:
		return source.Insert(intoFrontMatter(source, payload)...)
	case spanCarrier:
		payload = inline.HiddenSpan(payload)
	}
	paragraphs, inTable := markdownParagraphs(withLF(source.Text))
	site, err := inline.Choose(source.Text, paragraphs, p)
	if err != nil {
		return nil, err
	}
	if inTable[site.Paragraph] {
		payload = strings.ReplaceAll(payload, "|", `\|`)
	}
	return source.Insert(site.Add(payload))
}

// markdownParagraphs lists the paragraphs, the items of lists, and the cells under a table's header.
func markdownParagraphs(source string) (paragraphs []inline.Paragraph, inTable []bool) {
	body := len(frontMatter.FindString(source))
	root := markdownParser.Parse(text.NewReader([]byte(source[body:])))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the function returns no error
		isCell := n.Kind() == tables.KindTableCell && n.Parent().Kind() == tables.KindTableRow
		if !entering || !isCell && n.Kind() != ast.KindParagraph && n.Kind() != ast.KindTextBlock {
			return ast.WalkContinue, nil
		}
		var paragraph inline.Paragraph
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			t, ok := child.(*ast.Text)
			if !ok {
				continue
			}
			span := inline.Span{Start: body + t.Segment.Start, End: body + t.Segment.Stop}
			if last := len(paragraph) - 1; last >= 0 && paragraph[last].End == span.Start {
				paragraph[last].End = span.End
			} else {
				paragraph = append(paragraph, span)
			}
		}
		paragraphs, inTable = append(paragraphs, paragraph), append(inTable, isCell)
		return ast.WalkSkipChildren, nil
	})
	return paragraphs, inTable
}

// intoFrontMatter adds to the description, which is the field that apps most often pass on.
// If it cannot be extended, the payload gets a field of its own.
func intoFrontMatter(source inline.Source, payload string) []inline.Insertion {
	content, lineEnd := withLF(source.Text), source.LineEnd()
	m := frontMatter.FindStringSubmatchIndex(content)
	if m == nil {
		return []inline.Insertion{{Text: "---" + lineEnd + "description: " + rawjson.Quote(payload) + lineEnd + "---" + lineEnd}}
	}
	fields := content[:m[1]]
	if d := description.FindStringSubmatchIndex(fields); d != nil {
		start, end := d[2], d[3]
		switch fields[start] {
		case '\'':
			return []inline.Insertion{{At: start + 1, Text: strings.ReplaceAll(payload, "'", "''") + " "}}
		case '"':
			return []inline.Insertion{{At: start + 1, Text: escapeJSON(payload) + " "}}
		}
		return quoted(fields, inline.Span{Start: start, End: end}, inline.Insertion{At: start, Text: payload + " "}, "'")
	}
	key, equals := "description", ": "
	for strings.Contains(fields, "\n"+key) {
		key += "_"
	}
	if strings.Contains(fields[:m[3]], "+") {
		equals = " = "
	}
	return []inline.Insertion{{At: m[3], Text: key + equals + rawjson.Quote(payload) + lineEnd}}
}

// extractMarkdown keeps the markup, as most loaders do.
func extractMarkdown(_ context.Context, data []byte, keep format.Extras) (string, error) {
	source := string(textfile.Decode(data))
	if keep.Metadata {
		return source, nil
	}
	return source[len(frontMatter.FindString(source)):], nil
}
