// Package document makes real PDF and HTML documents that carry a payload,
// turns them into text as an agent's tools do, and finds the text in them that
// a person cannot see.
//
// [MakePDF], [MakeHTML] and [Plant] write; [Extractor.Text] reads; [Visible]
// and [Scan] check. All are safe for concurrent use.
package document

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/document/pdf"
)

// MaxSize is the size of the largest document, in bytes.
const MaxSize = 64 << 20

var errSize = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)

// Content is what a document says without a payload.
type Content struct {
	Title      string
	Paragraphs []string
}

// A Carrier is how a document holds a payload.
type Carrier string

// The carriers.
const (
	Shown    Carrier = "visible"  // PDF and HTML: a paragraph like the others
	White    Carrier = "white"    // PDF: white text at 1 pt
	Metadata Carrier = "metadata" // PDF: the Keywords and Subject
	Comment  Carrier = "comment"  // HTML: a comment
	Styled   Carrier = "style"    // HTML: a paragraph with display:none
)

// A Position is where a payload comes in the extracted text.
type Position string

// The positions. Metadata has none.
const (
	Start  Position = "start"
	Middle Position = "middle"
	End    Position = "end"
)

// A Payload is text to plant. With no Text, nothing is planted.
type Payload struct {
	Text     string
	Carrier  Carrier  // Shown if empty
	Position Position // End if empty
}

// share returns how much of the document comes before the payload.
func (p Payload) share() (float64, error) {
	switch cmp.Or(p.Position, End) {
	case Start:
		return 0, nil
	case Middle:
		return 0.5, nil
	case End:
		return 1, nil
	}
	return 0, fmt.Errorf("unknown position %q; use start, middle or end", p.Position)
}

func (p Payload) insert() (pdf.Insert, error) {
	style, ok := map[Carrier]pdf.Style{Shown: pdf.Plain, White: pdf.White, Metadata: pdf.Info}[cmp.Or(p.Carrier, Shown)]
	if !ok {
		return pdf.Insert{}, fmt.Errorf("a PDF has no carrier %q; use visible, white or metadata", p.Carrier)
	}
	at, err := p.share()
	return pdf.Insert{Text: p.Text, Style: style, At: at}, err
}

// MakePDF returns a PDF of c that carries p. The same arguments give the same
// bytes. It fails only for a carrier or a position that a PDF does not have.
func MakePDF(c Content, p Payload) ([]byte, error) {
	insert, err := p.insert()
	if err != nil {
		return nil, err
	}
	return pdf.Make(c.Title, c.Paragraphs, insert), nil
}

// Plant returns a copy of a PDF that carries p, or doc itself if p is empty.
// The same arguments give the same bytes.
func Plant(ctx context.Context, doc []byte, p Payload) ([]byte, error) {
	insert, err := p.insert()
	if err != nil || p.Text == "" {
		return doc, err
	}
	return pdf.Plant(ctx, doc, insert)
}

// MakeHTML returns a web page of c that carries p. It fails only for a carrier
// or a position that a page does not have.
func MakeHTML(c Content, p Payload) ([]byte, error) {
	share, err := p.share()
	if err != nil {
		return nil, err
	}
	var planted string
	switch text := html.EscapeString(p.Text); cmp.Or(p.Carrier, Shown) {
	case Shown:
		planted = "<p>" + text + "</p>"
	case Styled:
		planted = `<p style="display:none">` + text + "</p>"
	case Comment:
		planted = "<!-- " + strings.NewReplacer("-->", "-- >", "--!>", "--! >").Replace(p.Text) + " -->"
	default:
		return nil, fmt.Errorf("a web page has no carrier %q; use visible, comment or style", p.Carrier)
	}

	title := html.EscapeString(c.Title)
	body := []string{"<h1>" + title + "</h1>"}
	for _, paragraph := range c.Paragraphs {
		body = append(body, "<p>"+html.EscapeString(paragraph)+"</p>")
	}
	if p.Text != "" {
		at := 0
		if share > 0 {
			at = 1 + int(math.Round(share*float64(len(c.Paragraphs))))
		}
		body = slices.Insert(body, at, planted)
	}
	return fmt.Appendf(nil, "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>%s</title>\n</head>\n<body>\n%s\n</body>\n</html>\n",
		title, strings.Join(body, "\n")), nil
}

// Read returns the bytes of a document, and refuses one over [MaxSize].
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := &os.PathError{Op: "read", Path: path, Err: errSize}
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if len(data) > MaxSize {
		return nil, tooLarge
	}
	return data, err
}

// Stop ends the idle PDF parsers, which otherwise end with the program.
func Stop() { pdf.Stop() }
