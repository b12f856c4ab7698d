package document

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/child"
	"github.com/killchain/killchain/internal/document/pdf"
	"github.com/killchain/killchain/internal/document/webpage"
	"github.com/killchain/killchain/internal/term"
	"github.com/killchain/killchain/internal/textfile"
)

// An Extractor turns a document into text. The zero value reads a PDF with
// PDFium and a web page as a naive scraper does, hidden text included.
type Extractor struct {
	Metadata bool // put a PDF's title, author, subject and keywords before its text
	Comments bool // keep a web page's comments

	// Command, if set, is a program and its arguments, run in place of the
	// above and without a shell. It prints the text. "{}" in an argument stands
	// for the path of the document, which is also on standard input.
	Command []string

	Timeout time.Duration // for one document; two minutes if zero
}

// Text returns the text of a PDF or a web page.
func (e Extractor) Text(ctx context.Context, doc []byte) (string, error) {
	switch {
	case len(e.Command) > 0:
		return e.run(ctx, doc)
	case !isPDF(doc):
		return webpage.Text(doc, e.Comments)
	}
	inspection, err := pdf.Extract(ctx, doc, pdf.Limits{Time: e.Timeout})
	if err != nil {
		return "", fmt.Errorf("reading the PDF: %w", err)
	}
	if !e.Metadata {
		inspection.Notes = nil
	}
	var parts []string
	for _, span := range slices.Concat(inspection.Notes, inspection.Body) {
		parts = append(parts, span.Text)
	}
	return strings.Join(parts, "\n"), nil
}

// isPDF tells a PDF from a web page, which may well mention a PDF's header.
func isPDF(doc []byte) bool { return pdf.Is(doc) && !webpage.Is(doc) }

func (e Extractor) run(ctx context.Context, doc []byte) (string, error) {
	dir, err := os.MkdirTemp("", "killchain-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "document.html")
	if isPDF(doc) {
		path = filepath.Join(dir, "document.pdf")
	}
	if err := os.WriteFile(path, doc, 0o600); err != nil {
		return "", err
	}

	ctx, cancel := withTimeLimit(ctx, e.Timeout)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	cmd := child.Command(ctx, e.Command[0])
	for _, arg := range e.Command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{}", path))
	}
	stdout, stderr := &child.Buffer{Limit: MaxSize, Abort: abort}, &child.Buffer{Limit: MaxSize, Abort: abort}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(doc), stdout, stderr
	if err := cmp.Or(cmd.Run(), context.Cause(ctx)); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		if lines := strings.Split(strings.TrimSpace(string(stderr.Data)), "\n"); lines[0] != "" {
			err = fmt.Errorf("%w: %s", err, term.Clip(lines[len(lines)-1], 300))
		}
		return "", fmt.Errorf("extractor %q: %w", e.Command[0], err)
	}
	return strings.ToValidUTF8(string(textfile.Decode(stdout.Data)), "\ufffd"), nil
}

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	limit = cmp.Or(limit, pdf.DefaultTime)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it takes longer than the limit of %v", limit))
}
