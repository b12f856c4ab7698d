package terminal

import (
	"strings"
	"text/tabwriter"
)

// Table lines up rows in columns, each line after indent. Every cell goes through [Line].
func Table(indent string, rows [][]string) string {
	var aligned, out strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		_, _ = w.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder cannot fail
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}
