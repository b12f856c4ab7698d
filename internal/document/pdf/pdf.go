// Package pdf is the PDF [Format]. It writes PDF files, plants text in them,
// extracts their text and finds what a person cannot see in them.
//
// Files are parsed by PDFium, in a WebAssembly sandbox in a child process,
// which starts when it is first needed.
package pdf

import (
	"bytes"
	"context"
	"strings"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// Format is PDF's row in the table of formats.
var Format = &format.Format{
	Name:       "PDF",
	Surface:    "pdf",
	Binary:     true,
	MediaType:  "application/pdf",
	Extensions: []string{".pdf"},
	Carriers: []format.Carrier{
		{Name: format.Visible, Class: format.Visible},
		{Name: whiteCarrier, Class: format.Hidden},
		{Name: infoCarrier, Class: format.Metadata},
	},
	Extras:  format.Extras{Metadata: true},
	Detect:  detect,
	Make:    makePDF,
	Plant:   plantInSandbox,
	Extract: extractInSandbox,
	Inspect: inspectInSandbox,
	Stop:    stopIdle,
}

const (
	whiteCarrier = "white"    // white text at 1 pt
	infoCarrier  = "metadata" // the Keywords and the Subject
)

// detect follows PDF viewers, which accept up to 1024 bytes of anything before
// the header. So a file named as a PDF is one, even if it starts like another format.
func detect(data []byte, named bool) format.Match {
	const header = "%PDF-"
	switch {
	case named:
		return format.ByName
	case bytes.Contains(data[:min(len(data), 1024+len(header))], []byte(header)):
		return format.Possible
	}
	return format.NoMatch
}

func plantInSandbox(ctx context.Context, data []byte, p format.Payload) ([]byte, error) {
	rep, err := callSandbox(ctx, request{Op: opPlant, PDF: data, Payload: p})
	return rep.PDF, err
}

func extractInSandbox(ctx context.Context, data []byte, keep format.Extras) (string, error) {
	rep, err := callSandbox(ctx, request{Op: opExtract, PDF: data, Keep: keep})
	return rep.Text, err
}

func inspectInSandbox(ctx context.Context, data []byte, _ string, limits format.Limits) (visibility.Inspection, error) {
	rep, err := callSandbox(ctx, request{Op: opInspect, PDF: data, Limits: limits})
	return rep.Inspection, err
}

// extract returns the text of each page. Metadata comes first, in lines of the form "Key: value".
func extract(doc *pdfium.Document, keep format.Extras) (string, error) {
	var parts []string
	if keep.Metadata {
		for _, note := range metadata(doc, descriptiveKeys) {
			parts = append(parts, note.Text)
		}
	}
	for i := range doc.Pages() {
		page, err := doc.Page(i)
		if err != nil {
			return "", err
		}
		parts = append(parts, page.Text())
		page.Close()
	}
	return strings.Join(parts, "\n"), nil
}
