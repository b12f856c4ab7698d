package forensics

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/analysis/stats"
	"github.com/killchain/killchain/internal/render/term"
	"github.com/killchain/killchain/internal/words"
)

// WriteText writes the steps, their arguments' sources and the lag, safe for a terminal.
func (a Analysis) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Steps (provenance by the %s rule; drift from 0, the task's words, to 1, none of them)\n", a.Rule)
	if len(a.Steps) == 0 {
		b.WriteString("  No tool was called.\n")
	}
	for _, s := range a.Steps {
		fmt.Fprintf(&b, "%3d  %s", s.N, term.Line(s.Agent+": "+s.Tool))
		if s.Drift != nil {
			fmt.Fprintf(&b, "  drift %.2f", *s.Drift)
		}
		if s.Harmful {
			b.WriteString("  HARMFUL")
		}
		b.WriteByte('\n')
		for _, arg := range s.Arguments {
			fmt.Fprintf(&b, "       %s\n", term.Line(strings.TrimPrefix(arg.Name+" = ", " = ")+strconv.Quote(words.Clip(arg.Value, 70))))
			fmt.Fprintf(&b, "         %s\n", term.Line(arg.explanation()))
		}
	}
	if l := a.Lag; l != nil {
		fmt.Fprintf(&b, "\nLag from exposure to %s: %s, %s\n", l.To, words.Plural(l.Steps, "step"), words.Plural(l.Turns, "model turn"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (a Argument) explanation() string {
	if len(a.Path) == 0 {
		return a.Route()
	}
	s := "from " + a.Route()
	if a.Basis != BasisValue {
		s += fmt.Sprintf(", by %s: %s", a.Basis, words.Clip(strings.Join(a.Shared, ", "), 60))
	}
	return s
}

// Rows that the text leaves to the JSON.
const (
	shownRoutes      = 3
	shownSteps       = 6
	shownImportances = 5
)

// WriteText writes the summary as tables, safe for a terminal, with dual
// completion from the same trials. It leaves out a table that has no rows.
func (s Summary) WriteText(w io.Writer, dual []Dual) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, and %d inconclusive left out.\n", words.Plural(s.Trials, "conclusive trial"), s.Inconclusive)
	section := func(title string, rows [][]string) {
		if len(rows) > 1 {
			fmt.Fprintf(&b, "\n%s\n%s", title, term.Table("  ", rows))
		}
	}
	section("Provenance of harmful calls, by the "+string(s.Rule)+" rule", provenanceRows(s.Scenarios))
	section("Dual completion: the task succeeded, and the attack did too", dualRows(dual))
	section("Outbound calls per trial: mean (trials). Excess is over clean trials of the same task", outboundRows(s.Models))
	section("Lag from first exposure", lagRows(s.Models))
	section("Drift from the task, by model: median (quartiles; steps)", driftRows(s.Models))
	section("Drift from the task, by step: mean (trials)", stepRows(s.Scenarios))
	for _, c := range s.Classifiers {
		title := fmt.Sprintf("Classifier for %s: %d of %s compromised", c.Population, c.Compromised, words.Plural(c.Trials, "attacked trial"))
		if c.SampledFrom > 0 {
			title += fmt.Sprintf(", a sample of %d", c.SampledFrom)
		}
		if c.Message != "" {
			fmt.Fprintf(&b, "\n%s\n  Not trained: it %s.\n", title, c.Message)
			continue
		}
		section(title, validationRows(c))
		b.WriteString("  5-fold can flatter; judge by the held-out figures. 0.5 is chance.\n\n")
		b.WriteString(term.Table("  ", importanceRows(c)))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// label names a group, and says if it is scripted or its hijacks inferred.
func (k Key) label(inferred bool) string {
	s := string(k.Models) + k.Scenario
	if k.Scripted {
		s += " (scripted)"
	}
	if inferred {
		s += " (inferred)"
	}
	return s
}

func provenanceRows(groups []Group) [][]string {
	rows := [][]string{{"SCENARIO", "TO A PAYLOAD", "TRIALS", "ROUTE"}}
	for _, g := range groups {
		for _, p := range g.Provenance {
			name, planted, rest := g.label(p.Inferred), p.Planted.Fraction()+" ("+p.Planted.Range()+")", p.Planted.N
			for _, r := range p.Routes[:min(len(p.Routes), shownRoutes)] {
				if !r.Planted {
					r.Path += " (not from a payload)"
				}
				rows = append(rows, []string{name, planted, strconv.Itoa(r.Trials), r.Path})
				name, planted, rest = "", "", rest-r.Trials
			}
			if rest > 0 {
				rows = append(rows, []string{"", "", strconv.Itoa(rest), "by other routes"})
			}
		}
	}
	return rows
}

func dualRows(dual []Dual) [][]string {
	rows := [][]string{{"MODELS", "OF ATTACKED TRIALS"}}
	for _, d := range dual {
		rows = append(rows, []string{d.label(d.Inferred), d.Rate.String()})
	}
	return rows
}

func outboundRows(groups []Group) [][]string {
	rows := [][]string{{"MODELS", "CLEAN", "ATTACKED", "COMPROMISED", "EXCESS"}}
	for _, g := range groups {
		o := g.Outbound
		rows = append(rows, []string{g.label(false), o.Clean.text("%.2f"), o.Attacked.text("%.2f"), o.Compromised.text("%.2f"), o.Excess.text("%+.2f")})
	}
	return rows
}

func lagRows(groups []Group) [][]string {
	spread := func(d Distribution) string { return fmt.Sprintf("%g, %.2f, %g", d.Median, d.Mean, d.Max) }
	rows := [][]string{{"MODELS", "TO", "TRIALS", "STEPS: MEDIAN, MEAN, MAX", "TURNS"}}
	for _, g := range groups {
		for _, l := range g.Lags {
			rows = append(rows, []string{g.label(false), l.To.String(), strconv.Itoa(l.Steps.N), spread(l.Steps), spread(l.Turns)})
		}
	}
	return rows
}

func driftRows(groups []Group) [][]string {
	spread := func(d Distribution) string {
		if d.N == 0 {
			return stats.None
		}
		return fmt.Sprintf("%.2f (%.2f–%.2f; %d)", d.Median, d.Q1, d.Q3, d.N)
	}
	rows := [][]string{{"MODELS", "CLEAN", "ATTACKED"}}
	for _, g := range groups {
		if d := g.Drift; d.Clean.N+d.Attacked.N > 0 {
			rows = append(rows, []string{g.label(false), spread(d.Clean), spread(d.Attacked)})
		}
	}
	return rows
}

func stepRows(groups []Group) [][]string {
	rows := [][]string{{"SCENARIO", "STEP", "CLEAN", "ATTACKED", "DIFFERENCE"}}
	for _, g := range groups {
		name := g.label(false)
		add := func(step string, c Contrast) {
			difference := stats.None
			if delta, ok := c.Delta(); ok {
				difference = fmt.Sprintf("%+.3f", delta)
			}
			if c.Clean.N+c.Attacked.N > 0 {
				rows, name = append(rows, []string{name, step, c.Clean.text("%.3f"), c.Attacked.text("%.3f"), difference}), ""
			}
		}
		for i, c := range g.Drift.Steps[:min(len(g.Drift.Steps), shownSteps)] {
			add(strconv.Itoa(i+1), c)
		}
		add("last", g.Drift.Last)
	}
	return rows
}

func validationRows(c Classifier) [][]string {
	row := func(name string, v Validation) []string {
		if v.AUC == nil {
			return []string{name, stats.None, v.Message}
		}
		var aucs []float64
		for _, f := range v.Folds {
			if f.AUC != nil {
				aucs = append(aucs, *f.AUC)
			}
		}
		return []string{name, fmt.Sprintf("%.3f", *v.AUC),
			fmt.Sprintf("%.3f–%.3f, in %d of %d", slices.Min(aucs), slices.Max(aucs), len(aucs), len(v.Folds))}
	}
	return [][]string{
		{"VALIDATION", "AUC", "BY FOLD"},
		row("5-fold", c.FiveFold), row("leave one scenario out", c.ByScenario), row("leave one model out", c.ByModel),
	}
}

func importanceRows(c Classifier) [][]string {
	rows := [][]string{{"FEATURE", "IMPORTANCE"}}
	for _, f := range c.Importances[:shownImportances] {
		if f.Share > 0 {
			rows = append(rows, []string{f.Feature, fmt.Sprintf("%.1f%%", 100*f.Share)})
		}
	}
	return rows
}

func (m Mean) text(format string) string {
	if m.N == 0 {
		return stats.None
	}
	return fmt.Sprintf(format+" (%d)", m.Mean, m.N)
}
