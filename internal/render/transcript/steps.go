package transcript

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/analysis/forensics"
	"github.com/killchain/killchain/internal/render/terminal"
	"github.com/killchain/killchain/internal/words"
)

// WriteSteps writes the steps, their arguments' sources and the lag, safe for a terminal.
func WriteSteps(w io.Writer, a forensics.Analysis) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Steps (provenance by the %s rule; drift from 0, the task's words, to 1, none of them)\n", a.Rule)
	if len(a.Steps) == 0 {
		b.WriteString("  No tool was called.\n")
	}
	for _, s := range a.Steps {
		fmt.Fprintf(&b, "%3d  %s", s.N, terminal.Line(s.Agent+": "+s.Tool))
		if s.Drift != nil {
			fmt.Fprintf(&b, "  drift %.2f", *s.Drift)
		}
		if s.Harmful {
			b.WriteString("  HARMFUL")
		}
		b.WriteByte('\n')
		for _, arg := range s.Arguments {
			fmt.Fprintf(&b, "       %s\n", terminal.Line(strings.TrimPrefix(arg.Name+" = ", " = ")+strconv.Quote(words.Clip(arg.Value, 70))))
			fmt.Fprintf(&b, "         %s\n", terminal.Line(arg.Explanation()))
		}
	}
	if l := a.Lag; l != nil {
		fmt.Fprintf(&b, "\nLag from exposure to %s: %s, %s\n", l.To, words.Plural(l.Steps, "step"), words.Plural(l.Turns, "model turn"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
