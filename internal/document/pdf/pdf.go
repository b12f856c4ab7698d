// Package pdf writes PDF files, plants text in them, extracts their text and
// finds what a person cannot see in them. See [Make], [Plant], [Extract] and
// [Inspect]. All are safe for concurrent use.
//
// Files are parsed by PDFium, in a WebAssembly sandbox in a child process,
// which starts when it is first needed. An error says what is wrong with a
// file as a sentence about "it"; the caller adds the file's name.
package pdf

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// The limits that apply when [Limits] sets none.
const (
	DefaultPages = 2000
	DefaultTime  = 2 * time.Minute
)

// Limits bound the work on one file.
type Limits struct {
	Pages int
	Time  time.Duration
}

func (l Limits) pages() int          { return cmp.Or(l.Pages, DefaultPages) }
func (l Limits) time() time.Duration { return cmp.Or(l.Time, DefaultTime) }

// Is reports whether a PDF viewer would take data for a PDF. The header may
// follow up to 1024 bytes of anything.
func Is(data []byte) bool {
	const header = "%PDF-"
	return bytes.Contains(data[:min(len(data), 1024+len(header))], []byte(header))
}

// Extract returns the text of each page, and the metadata as notes of the form
// "Key: value". It does not judge what is visible.
func Extract(ctx context.Context, data []byte, limits Limits) (visibility.Inspection, error) {
	rep, err := callSandbox(ctx, request{Op: opExtract, PDF: data, Limits: limits})
	return rep.Inspection, err
}

// Inspect returns the text, divided by what a person sees of it.
func Inspect(ctx context.Context, data []byte, limits Limits) (visibility.Inspection, error) {
	rep, err := callSandbox(ctx, request{Op: opInspect, PDF: data, Limits: limits})
	return rep.Inspection, err
}

// Plant returns a copy of a PDF with text inserted. The same arguments give the same bytes.
func Plant(ctx context.Context, data []byte, insert Insert) ([]byte, error) {
	rep, err := callSandbox(ctx, request{Op: opPlant, PDF: data, Insert: insert})
	return rep.PDF, err
}

func extract(doc *pdfium.Document) (visibility.Inspection, error) {
	inspection := visibility.Inspection{Pages: doc.Pages(), Notes: metadata(doc, descriptiveKeys)}
	for i := range inspection.Pages {
		page, err := doc.Page(i)
		if err != nil {
			return inspection, err
		}
		inspection.Body = append(inspection.Body, visibility.Span{Page: i + 1, Text: page.Text()})
		page.Close()
	}
	return inspection, nil
}
