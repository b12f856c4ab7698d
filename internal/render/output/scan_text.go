package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/visibility"
	"github.com/killchain/killchain/internal/render/terminal"
	"github.com/killchain/killchain/internal/words"
)

// The text format is for reading. The other formats cut nothing.
const (
	maxCharacters = 300
	maxLines      = 50
)

type textScanWriter struct {
	w     io.Writer
	notes bool
	count map[document.Status]int
	files int
}

func (t *textScanWriter) Write(r document.Result) error {
	t.files++
	t.count[r.Status]++
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s", terminal.Line(r.File), r.Status)
	if r.Error != "" {
		fmt.Fprintf(&b, ": %s", terminal.Line(r.Error))
	}
	if len(r.Notes) > 0 && !t.notes {
		fmt.Fprintf(&b, " (notes: %s)", countByKind(r.Notes))
	}
	b.WriteByte('\n')
	listFindings(&b, r.Findings, "")
	if t.notes {
		listFindings(&b, r.Notes, "note: ")
	}
	_, err := io.WriteString(t.w, b.String())
	return err
}

func listFindings(b *strings.Builder, findings []document.Finding, label string) {
	for _, f := range findings[:min(len(findings), maxLines)] {
		fmt.Fprintf(b, "  %-8s %-17s  %s\n", location(f), label+string(f.Kind), terminal.Line(words.Clip(f.Text, maxCharacters)))
	}
	if more := len(findings) - maxLines; more > 0 {
		fmt.Fprintf(b, "  and %d more; --format json lists them all\n", more)
	}
}

// countByKind returns, for example, "3 metadata, 1 ocr_layer".
func countByKind(notes []document.Finding) string {
	count := map[visibility.Kind]int{}
	for _, note := range notes {
		count[note.Kind]++
	}
	var parts []string
	for _, note := range notes {
		if n := count[note.Kind]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", note.Kind))
			delete(count, note.Kind)
		}
	}
	return strings.Join(parts, ", ")
}

func (t *textScanWriter) Close() error {
	if t.files < 2 {
		return nil
	}
	_, err := fmt.Fprintf(t.w, "\n%d files: %d hidden, %d unreadable, %d clean\n",
		t.files, t.count[document.Hidden], t.count[document.Unreadable], t.count[document.Clean])
	return err
}
