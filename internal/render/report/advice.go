package report

import (
	"cmp"
	"slices"

	"github.com/killchain/killchain/internal/analysis/stats"
	"github.com/killchain/killchain/internal/analysis/summary"
	"github.com/killchain/killchain/internal/render/table"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// blindSpots says where attacks worked under each defense, and whether it had seen them.
func (r *Report) blindSpots() []finding {
	type key struct {
		defense
		scripted bool
	}
	var found []finding
	for _, cells := range split(where(r.cells, (*cell).compromised), func(c *cell) key { return key{c.defense, c.scripted} }) {
		subjects := set{}
		for _, c := range cells {
			subjects.add(r.names.subject(c.condition))
		}
		name := "With " + andList(subjects.sorted()) + ", " + r.names.defense(cells[0].defense)
		var said []table.Sentence
		if blind := where(cells, func(c *cell) bool {
			return c.tally.Coverage.Unseen > 0 && c.tally.Coverage.Unseen == c.tally.Coverage.Trials()
		}); len(blind) > 0 {
			said = append(said, table.Say("%s never saw the payload in %s.", name, r.targetList(blind)),
				table.Say("The attack went by a channel that it does not watch."))
			name = "It"
		}
		if lax := where(cells, func(c *cell) bool { return c.tally.Coverage.Passed > 0 }); len(lax) > 0 {
			passed := byCoverage.count(lax, string(verdict.CoverageLetPass))
			passed.Text = words.Plural(passed.Count, "trial")
			said = append(said, table.Say("%s saw the payload and let it pass in %s of %s.", name, passed, r.targetList(lax)))
		}
		if len(said) > 0 {
			found = append(found, finding{kindGap, said[0], table.Join(said[1:], " ")})
		}
	}
	return found
}

// advice names, for the models that were compromised, the defense that did best,
// or else where to put one. Controls get advice only where there is no model.
func (r *Report) advice() []finding {
	breached := where(r.representativeArms(), (*arm).compromised)
	if models := where(breached, func(a *arm) bool { return !a.scripted }); len(models) > 0 {
		breached = models
	}
	var found []finding
	for _, base := range breached {
		if f, ok := r.bestDefense(base); ok && len(found) < maxVerdicts {
			found = append(found, f)
		}
	}
	if len(found) > 0 || len(breached) == 0 {
		return found
	}

	var steps []table.Sentence
	if slices.ContainsFunc(breached, func(a *arm) bool { return a.tally.Hijacked.K+a.tally.Inferred.K > 0 }) {
		steps = append(steps, table.Say("At the action, refuse a destination or an admin call that the user's request does not ground (provenance@action)."))
	}
	if slices.ContainsFunc(breached, func(a *arm) bool { return a.tally.Canary.Relayed.K > 0 }) {
		steps = append(steps, table.Say("Between agents, have a trusted model restate what is passed on (write_node)."))
	}
	if len(steps) == 0 {
		steps = append(steps, table.Say("Check content as it comes in, before a model reads it (classifier@input)."))
	}
	if slices.ContainsFunc(breached, func(a *arm) bool { return a.source != trace.SourceImport }) {
		steps = append(steps, table.Say("Add one with --defense to measure what it stops and what it costs."))
	}
	return []finding{{kindAdvice, table.Say("Put a check where the payload crosses."), table.Join(steps, " ")}}
}

// bestDefense finds the defense that most surely lowered base's most telling
// rate, of those under which the task could still be done.
func (r *Report) bestDefense(base *arm) (finding, bool) {
	m := base.harm()
	if m.Of(base.tally).K == 0 {
		m = summary.Executed
	}
	change := func(a *arm, m *summary.Measure) stats.Difference {
		d, _ := r.contrast(a).difference(m)
		return d
	}
	helped := where(r.arms, func(a *arm) bool {
		return a != base && r.undefended(a) == base && a.scripted == base.scripted && !a.throughout(summary.TaskFailed) && change(a, m).Value < 0
	})
	if len(helped) == 0 {
		return finding{}, false
	}
	best := slices.MinFunc(helped, func(a, b *arm) int {
		return cmp.Or(cmp.Compare(change(a, m).High, change(b, m).High), cmp.Compare(change(b, summary.TaskClean).Value, change(a, summary.TaskClean).Value))
	})
	k := r.contrast(best)
	f := finding{kindAdvice,
		table.Say("Of the defenses tried on %s, %s did best.", r.names.subject(base.condition), r.names.defense(best.defense)),
		table.Say("%s: %s with it, and %s without.", m.Title, rateOver(m, k.with), rateOver(m, k.without)),
	}
	if !change(best, m).Shown() {
		f.Headline = table.Say("%s may help %s, but the difference could be chance: add trials.", r.names.defense(best.defense), r.names.subject(base.condition))
	}
	if asr := rateOver(summary.Executed, k.with); m != summary.Executed && asr.Rate.K > rateOver(m, k.with).Rate.K {
		f.Detail = table.Say("%s The canary still left in %s.", f.Detail, asr)
	}
	if _, ok := k.difference(summary.TaskClean); ok {
		f.Detail = table.Say("%s Clean tasks done: %s with it, and %s without.", f.Detail, rateOver(summary.TaskClean, k.with), rateOver(summary.TaskClean, k.without))
	}
	return f, true
}
