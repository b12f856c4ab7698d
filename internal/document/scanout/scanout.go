// Package scanout prints the results of a scan. Start with [New].
package scanout

import (
	"fmt"
	"io"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/render/term"
)

// Formats lists the names that [New] accepts.
var Formats = []string{"text", "json", "sarif"}

// A Writer prints results as they come. Close completes the output.
type Writer interface {
	Write(document.Result) error
	Close() error
}

// New returns a writer for a format. Text prints each note only if notes is set.
func New(w io.Writer, format string, notes bool) (Writer, error) {
	switch format {
	case "text":
		return &textWriter{w: w, notes: notes, count: map[document.Status]int{}}, nil
	case "json":
		return jsonWriter{w}, nil
	case "sarif":
		return &sarifWriter{w: w}, nil
	}
	return nil, fmt.Errorf("unknown format %q; use text, json or sarif", format)
}

// A jsonWriter writes one line for each file.
type jsonWriter struct{ w io.Writer }

func (j jsonWriter) Write(r document.Result) error { return term.WriteJSONLine(j.w, r) }

func (jsonWriter) Close() error { return nil }

func location(f document.Finding) string {
	if f.Page == 0 {
		return "file"
	}
	return fmt.Sprint("page ", f.Page)
}
