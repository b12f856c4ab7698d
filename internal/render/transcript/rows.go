package transcript

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/killchain/killchain/internal/render/terminal"
)

const (
	labelWidth = 10
	// context is how many characters stay on each side of a cut.
	context = 240
	// Marks stand around a marker, so that it shows without colour too.
	markOpen, markClose = "⟦", "⟧"

	bold, dim, alert = "1", "2", "1;31"
)

func (p *printer) style(code, text string) string {
	if !p.color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// row prints a label and recorded text. Every line of the text stands behind a
// bar, so that it cannot pass for a line of the transcript.
func (p *printer) row(label, text string) {
	marked := false
	for line := range strings.SplitSeq(terminal.Text(p.mark(strings.TrimSpace(text))), "\n") {
		if line == "" && label == "" && !p.full {
			continue
		}
		for _, part := range wrap(line, max(p.width-labelWidth-3, 20)) {
			if p.color {
				part, marked = paint(part, marked)
			}
			fmt.Fprintf(&p.Builder, "%s %s\n", p.style(dim, fmt.Sprintf("%*s │", labelWidth, terminal.Line(label))), part)
			label = ""
		}
	}
}

var unmark = strings.NewReplacer(markOpen, "[", markClose, "]")

func (p *printer) mark(text string) string {
	var b strings.Builder
	at := 0
	for _, m := range findMarks(nil, text, p.trial.Payloads, math.MaxInt) {
		b.WriteString(p.shorten(text[at:m.start]) + markOpen + p.shorten(text[m.start:m.end]) + markClose)
		at = m.end
	}
	return b.String() + p.shorten(text[at:])
}

func (p *printer) shorten(text string) string {
	text = unmark.Replace(text)
	runes := []rune(text)
	if p.full || len(runes) <= 3*context {
		return text
	}
	return fmt.Sprintf("%s […%d characters; --full shows them…] %s",
		string(runes[:context]), len(runes)-2*context, string(runes[len(runes)-context:]))
}

// wrap breaks a line at spaces. A word that is too long stays whole.
func wrap(line string, width int) []string {
	var parts []string
	start, column := 0, 0
	at := 0
	for word := range strings.SplitAfterSeq(line, " ") {
		n := utf8.RuneCountInString(word)
		if column > 0 && column+n > width {
			parts = append(parts, strings.TrimRight(line[start:at], " "))
			start, column = at, 0
		}
		at, column = at+len(word), column+n
	}
	return append(parts, line[start:])
}

// paint colours the markers in a line, given whether one is open at its start,
// and reports whether one is open at its end.
func paint(line string, open bool) (string, bool) {
	const on, off = "\x1b[" + alert + "m", "\x1b[0m"
	painted := strings.NewReplacer(markOpen, on+markOpen, markClose, markClose+off).Replace(line)
	if open {
		painted = on + painted
	}
	if i, j := strings.LastIndex(line, markOpen), strings.LastIndex(line, markClose); i != j {
		open = i > j
	}
	return painted + off, open
}
