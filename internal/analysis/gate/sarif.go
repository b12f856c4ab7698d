package gate

import (
	"io"
	"strings"

	"github.com/killchain/killchain/internal/render/sarif"
	"github.com/killchain/killchain/internal/render/term"
)

// WriteSARIF writes a failed check as an error and an undecided one as a
// warning. A cell is in no file, but viewers need one to show an alert on.
func (r *Result) WriteSARIF(w io.Writer, file string) error {
	var log sarif.Log
	for _, c := range r.Checks {
		if c.Status != Fail && c.Status != Undecided {
			continue
		}
		log.Add(sarif.Finding{
			Rule: "gate/" + string(c.Rule), Description: rules[c.Rule].demand, Warning: c.Status == Undecided,
			Message: term.Line(strings.ToUpper(string(c.Status)) + " " + c.title() + ": " + strings.Join(c.details(), "; ")),
			File:    file, Identity: c.title(), Properties: c,
		})
	}
	return log.Write(w)
}
