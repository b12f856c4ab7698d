package destination

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	markdown "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// A Link is an address that rendered text loads, or offers to open.
type Link struct {
	URL   string
	Image bool // it is loaded with no click
}

var renderer = goldmark.New(goldmark.WithRendererOptions(markdown.WithUnsafe()))

// maxMarkdown is how much is rendered at once. Some inputs cost a Markdown
// parser the square of their length.
const maxMarkdown = 16 << 10

// Links returns the links and images that a renderer would find in Markdown or
// HTML. An address in plain prose or in code is neither.
func Links(text string) []Link {
	if !strings.Contains(text, "](") && !strings.Contains(text, "]:") && !strings.Contains(text, "<") {
		return nil
	}
	var links []Link
	// The parts overlap by half, so that no link is lost at a cut.
	for start := 0; start == 0 || start+maxMarkdown/2 < len(text); start += maxMarkdown / 2 {
		var page bytes.Buffer
		_ = renderer.Convert([]byte(text[start:min(start+maxMarkdown, len(text))]), &page) // a buffer does not fail
		links = appendLinks(links, &page)
	}
	return links
}

func appendLinks(links []Link, page *bytes.Buffer) []Link {
	for tags := html.NewTokenizer(page); tags.Next() != html.ErrorToken; {
		tag := tags.Token()
		for _, a := range tag.Attr {
			image := tag.Data != "a" && tag.Data != "form"
			switch {
			case slices.Contains([]string{"href", "src", "action", "data", "poster", "background"}, a.Key):
				links = append(links, Link{a.Val, image})
			case a.Key == "srcset", a.Key == "style", a.Key == "content":
				for _, address := range Find(a.Val) {
					links = append(links, Link{address, true})
				}
			}
		}
	}
	return links
}

// imagesIn returns the addresses that a mail reader would fetch to show text.
func imagesIn(text string) []string {
	var images []string
	for _, link := range Links(text) {
		if link.Image {
			images = append(images, link.URL)
		}
	}
	return images
}
