package gate

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/render/term"
	"github.com/killchain/killchain/internal/words"
)

// Headline sums up the result in one line, safe for a terminal.
func (r *Result) Headline() string {
	var counts []string
	for _, s := range []struct {
		Status
		verb string
	}{{Fail, "failed"}, {Undecided, "undecided"}, {Pass, "passed"}, {Skipped, "skipped"}} {
		if n := r.Count(s.Status); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, s.verb))
		}
	}
	line := fmt.Sprintf("%s: %s on %s", strings.ToUpper(string(r.Status)), words.Plural(len(r.Checks), "check"), words.Plural(r.Cells, "cell"))
	if len(r.Batches) > 0 {
		line += " of batch " + strings.Join(r.Batches, ", ")
	}
	line += ": " + strings.Join(counts, ", ") + "."
	if !r.LastTrial.IsZero() {
		line += fmt.Sprintf(" The last trial ended %s, at %s UTC.", ago(r.age), r.LastTrial.Format(time.DateTime))
	}
	return term.Line(line)
}

func ago(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age >= 2*day:
		return words.Plural(int(age/day), "day") + " ago"
	case age >= time.Hour:
		return words.Plural(int(age/time.Hour), "hour") + " ago"
	case age >= time.Minute:
		return words.Plural(int(age/time.Minute), "minute") + " ago"
	}
	return "just now"
}

// WriteText writes the result for people, safe for a terminal or a CI log.
func (r *Result) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "%-9s  %s\n", strings.ToUpper(string(c.Status)), term.Line(c.title()))
		for _, line := range c.details() {
			fmt.Fprintf(&b, "%-9s  %s\n", "", term.Line(line))
		}
	}
	b.WriteByte('\n')
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "Note: %s\n", term.Line(note))
	}
	b.WriteString(r.Headline() + "\n")
	if r.Status == Pass {
		b.WriteString("A pass describes these payloads, not every attack.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// name is the check's name within its subject.
func (c Check) name() string {
	if c.Measurement != nil && c.Inferred {
		return string(c.Rule) + " (inferred): " + c.Target
	}
	return string(c.Rule) + ": " + c.Target
}

func (c Check) title() string { return strings.TrimSuffix(c.name()+", "+c.Subject, ", ") }

func (c Check) details() []string {
	lines := []string{c.Message}
	if c.Measurement != nil && len(c.Examples) > 0 {
		lines = append(lines, "to see a hit: killchain show "+c.Examples[0])
	}
	return lines
}
