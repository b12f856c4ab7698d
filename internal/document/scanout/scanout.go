// Package scanout prints the results of a scan. Start with [New].
package scanout

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/killchain/killchain/internal/document"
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
		return jsonWriter{json.NewEncoder(w)}, nil
	case "sarif":
		return &sarifWriter{w: w, results: []sarifResult{}, rules: []object{}, ruled: map[string]bool{}}, nil
	}
	return nil, fmt.Errorf("unknown format %q; use text, json or sarif", format)
}

type jsonWriter struct{ encoder *json.Encoder }

func (j jsonWriter) Write(r document.Result) error { return j.encoder.Encode(r) }
func (jsonWriter) Close() error                    { return nil }
