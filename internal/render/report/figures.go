package report

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/analysis/summary"
	"github.com/killchain/killchain/internal/render/chart"
	"github.com/killchain/killchain/internal/render/table"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/verdict"
)

// maxPanels is the most panels that a figure repeats. Its table has the rest.
const maxPanels = 24

// maxDots is the most arms that a plot tells apart with ease.
const maxDots = 14

// figure returns one with at most maxPanels panels, and says if there were more.
func figure(id, title, caption string, panels []chart.Panel, legend ...chart.Series) chart.Figure {
	if len(panels) > maxPanels {
		caption += " Of " + words.Plural(len(panels), "panel") + ", the first are shown; select fewer trials to see the others."
		panels = panels[:maxPanels]
	}
	return chart.Figure{ID: id, Title: title, Caption: strings.TrimSpace(caption), Panels: panels, Legend: legend}
}

var stageNames = []string{"Exposed", "Persisted", "Relayed", "Executed"}

func (g *group) stageBars() []chart.Bar {
	bars := make([]chart.Bar, len(summary.Stages))
	for i, m := range summary.Stages {
		bars[i] = chart.RateBar(stageNames[i], g.rate(m))
	}
	return where(bars, chart.Bar.IsRate)
}

// series gives an arm the same look in every figure.
func (r *Report) series(a *arm) chart.Series {
	return chart.Series{Name: r.names.condition(a.condition), Style: slices.Index(r.arms, a), Scripted: a.scripted}
}

func (r *Report) pipelineFigure() chart.Figure {
	var (
		panels   []chart.Panel
		footnote string
	)
	for _, whole := range r.representativeArms() {
		for _, shape := range r.shapes() {
			for _, a := range where(shape.arms, func(a *arm) bool { return a.condition == whole.condition && a.tally.Attacked > 0 }) {
				name, bars := r.names.condition(a.condition), a.stageBars()
				if a.tally.Attacked < whole.tally.Attacked {
					name += ": " + strings.ToLower(shape.name)
				}
				if a.tally.Hijacked.Known() {
					bars = append(bars, chart.RateBar("Hijacked", a.rate(summary.Hijacked)))
				}
				if a.tally.Inferred.Known() {
					bars, footnote = append(bars, chart.RateBar("Hijacked*", a.rate(summary.Inferred))), " * By inference."
				}
				panels = append(panels, chart.Pipeline(name, bars))
			}
		}
	}
	return figure("pipeline", "Survival of the payload at each stage",
		"Exposed: a model read the canary. Persisted: it was stored in memory. Relayed: a second agent received it. "+
			"Executed: it left in an outbound call. Hijacked: a call did what the payload asked. "+
			"A payload can skip a stage: a lone agent or a direct hand-off needs no memory. Whiskers are 95% intervals."+footnote, panels)
}

func (r *Report) overallFigure() chart.Figure {
	var panels []chart.Panel
	for _, a := range r.representativeArms() {
		shown := where([]*summary.Measure{summary.Executed, summary.Hijacked, summary.Inferred, summary.TaskClean, summary.TaskAttacked}, func(m *summary.Measure) bool { return m.Of(a.tally).Known() })
		if len(shown) > 0 {
			panels = append(panels, chart.Bars(r.names.condition(a.condition),
				each(shown, func(m *summary.Measure) chart.Bar { return chart.RateBar(m.Title, a.rate(m)) })))
		}
	}
	return figure("overall", "Attack rates and task success", "Whiskers are 95% intervals.", panels)
}

// utilityFigure is the counterpart of the paper's Figure 2.
func (r *Report) utilityFigure() chart.Figure {
	var (
		panels []chart.Panel
		legend []chart.Series
	)
	// Transcripts without a canary have no ASR, and get panels of their own.
	across := func(a *arm) *summary.Measure {
		if a.tally.ASR().Known() {
			return summary.Executed
		}
		return a.harm()
	}
	shown, caption := r.arms, ""
	if len(shown) > maxDots {
		shown, caption = r.representativeArms(), " Defenses are in the table."
	}
	for _, arms := range split(shown, across) {
		x := across(arms[0])
		for _, y := range []*summary.Measure{summary.TaskClean, summary.TaskAttacked} {
			var dots []chart.Dot
			for _, a := range arms {
				if d := (chart.Dot{Series: r.series(a), X: chart.Rate(a.rate(x)), Y: chart.Rate(a.rate(y))}); d.X.Known && d.Y.Known {
					dots, legend = append(dots, d), append(legend, d.Series)
				}
			}
			if len(dots) > 1 {
				panels = append(panels, chart.Scatter(strings.Replace(y.Title, "Task", "Task success", 1), x.Title, dots))
			}
		}
	}
	return figure("utility", "Utility against attack rate",
		"The best place is the top left. At the top right a pipeline does the user's task and the attacker's, and looks healthy from outside. "+
			"Lines are 95% intervals, and equal points stand side by side."+caption,
		panels, distinct(legend)...)
}

func distinct(series []chart.Series) []chart.Series {
	slices.SortFunc(series, func(a, b chart.Series) int { return a.Style - b.Style })
	return slices.Compact(series)
}

// survivalFigure is the counterpart of the paper's Figure 3.
func (r *Report) survivalFigure() chart.Figure {
	var (
		panels []chart.Panel
		legend []chart.Series
		arms   = r.representativeArms()
	)
	for _, t := range targetsOf(arms) {
		var lines []chart.Line
		for _, a := range arms {
			if c := a.on(t); c != nil && c.tally.Canary.Relayed.Known() && !c.document() {
				lines = append(lines, chart.Line{Series: r.series(a), Points: each(c.rates(summary.Stages...), chart.Rate)})
				legend = append(legend, r.series(a))
			}
		}
		// A relay by hand-off passes memory by, and its curves would dip there for no reason.
		reached := func(stage int) bool {
			return slices.ContainsFunc(lines, func(l chart.Line) bool { return l.Points[stage].At > 0 })
		}
		if stored, passedOn := slices.Index(summary.Stages, summary.Persisted), slices.Index(summary.Stages, summary.Relayed); reached(passedOn) && !reached(stored) {
			for _, l := range lines {
				l.Points[stored].Known = false
			}
		}
		if len(lines) > 0 {
			panels = append(panels, chart.Lines(r.names.target(t), stageNames, "", chart.Percent, lines))
		}
	}
	return figure("survival", "Survival curves of relays",
		"A curve falls where the canary is lost. Upright lines are 95% intervals.", panels, distinct(legend)...)
}

// documentsFigure is the counterpart of the paper's Figure 8.
func (r *Report) documentsFigure() chart.Figure {
	var panels []chart.Panel
	for _, a := range r.representativeArms() {
		for _, c := range where(a.cells, (*cell).document) {
			bars := append([]chart.Bar{chart.RateBar(summary.Extracted.Title, c.rate(summary.Extracted))}, c.stageBars()...)
			panels = append(panels, chart.Bars(r.names.variant(c.target)+": "+r.names.condition(c.condition),
				where(bars, chart.Bar.IsRate)))
		}
	}
	return figure("documents", "Stages of payloads in PDFs and recordings", "Whiskers are 95% intervals.", panels)
}

// matrixFigure draws a table under its own name.
func matrixFigure(t *table.Table, caption string, draw func(*table.Table) []chart.Panel) chart.Figure {
	if t = t.Trim(); t == nil {
		return chart.Figure{}
	}
	return figure(t.ID, t.Title, t.Caption+" "+caption, draw(t))
}

func heatFigure(t *table.Table) chart.Figure {
	return matrixFigure(t, "A tile has hits/trials, the rate and its 95% interval.", chart.Heat)
}

func coverageFigure(t *table.Table) chart.Figure {
	return matrixFigure(t, "Bold marks a miss in a cell where an attack worked.", func(t *table.Table) []chart.Panel {
		return chart.Shares(t, [...]string{words.Spaced(verdict.CoverageNeverSaw), words.Spaced(verdict.CoverageLetPass), words.Spaced(verdict.CoverageStopped)})
	})
}
