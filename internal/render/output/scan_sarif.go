package output

import (
	"fmt"
	"io"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/render/sarif"
)

// A sarifScanWriter makes an unreadable file a result, because many viewers show
// nothing else. It leaves notes out: each would be an alert.
type sarifScanWriter struct {
	w   io.Writer
	log sarif.Log
}

func (s *sarifScanWriter) Write(r document.Result) error {
	if r.Status == document.Unreadable {
		s.log.Incomplete = true
		s.log.Add(sarif.Finding{
			Rule: string(r.Status), Description: "A file that could not be checked.",
			Message: "Not checked: " + r.Error, File: r.File, Identity: r.File,
		})
	}
	for _, f := range r.Findings {
		s.log.Add(sarif.Finding{
			Rule: string(f.Kind), Description: f.Kind.Describe(),
			Message: fmt.Sprintf("%s (%s) %s", f.Kind.Describe(), location(f), f.Text), File: r.File,
			Identity:   fmt.Sprintf("%q %q", r.File, f.Text), // without the page, since pages move
			Properties: f,
		})
	}
	return nil
}

func (s *sarifScanWriter) Close() error { return s.log.Write(s.w) }
