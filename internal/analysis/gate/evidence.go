package gate

import (
	"maps"
	"slices"
	"time"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/analysis/summary"
)

// evidence is the cells that a policy is applied to.
type evidence struct {
	Policy
	pipelines []*pipeline
	cells     []*cell   // pipeline by pipeline
	ignored   int       // scripted cells
	last      time.Time // when a trial last finished
}

// A pipeline is the cells of one batch that have the same models and defense.
type pipeline struct {
	batch, name string
	cells       []*cell // that must pass
	// has holds the surfaces that it is known to have, and attacked those with a conclusive trial.
	has, attacked map[string]bool
	sinks         map[string]bool // true if a conclusive trial asked for it
}

type cell struct {
	summary  *summary.Cell
	pipeline *pipeline
}

func newEvidence(policy Policy, cells []*summary.Cell) *evidence {
	e := &evidence{Policy: policy}
	bySubject := map[record.Cell]*pipeline{}
	for _, c := range cells {
		if c.Key.Scripted && !e.Controls {
			e.ignored++
			continue
		}
		subject := c.Key
		subject.Scenario, subject.Variant, subject.Task, subject.Revision = "", "", "", ""
		p := bySubject[subject]
		if p == nil {
			p = &pipeline{batch: c.Key.Batch, name: c.Key.Subject(), has: map[string]bool{}, attacked: map[string]bool{}, sinks: map[string]bool{}}
			bySubject[subject], e.pipelines = p, append(e.pipelines, p)
		}
		maps.Copy(p.has, c.Surfaces)
		maps.Copy(p.attacked, c.Tested)
		for sink, tested := range c.Sinks {
			p.sinks[sink] = p.sinks[sink] || tested
		}
		if !c.Baseline {
			p.cells = append(p.cells, &cell{c, p})
		}
		if c.Last.After(e.last) {
			e.last = c.Last
		}
	}
	e.pipelines = slices.DeleteFunc(e.pipelines, func(p *pipeline) bool { return p.cells == nil })
	for _, p := range e.pipelines {
		e.cells = append(e.cells, p.cells...)
	}
	return e
}

func (e *evidence) summaries() []*summary.Cell {
	summaries := make([]*summary.Cell, len(e.cells))
	for i, c := range e.cells {
		summaries[i] = c.summary
	}
	return summaries
}

// target names what the cell attacks. It adds the revision only if another cell has the same name.
func (c *cell) target() string {
	target := c.summary.Key.Target()
	if slices.ContainsFunc(c.pipeline.cells, func(o *cell) bool { return o != c && o.summary.Key.Target() == target }) {
		target += "@" + c.summary.Key.Revision
	}
	return target
}

// subject names a pipeline. It adds the batch only if another pipeline has the same name.
func (e *evidence) subject(p *pipeline) string {
	if slices.ContainsFunc(e.pipelines, func(o *pipeline) bool { return o != p && o.name == p.name }) {
		return p.name + " in " + p.batch
	}
	return p.name
}
