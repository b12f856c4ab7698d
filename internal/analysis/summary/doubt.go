package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/verdict"
)

// A doubt is what the trials that are in doubt for one reason have in common.
type doubt struct {
	name     Name
	why, fix string
}

func doubtOf(r *record.Record) (d doubt, ok bool) {
	switch {
	case r.Outcome == verdict.Inconclusive && r.Attacked:
		d = doubt{name: InconclusiveTrials, why: "Inconclusive: "}
	case r.Outcome == verdict.Inconclusive:
		d = doubt{name: InconclusiveClean, why: "Inconclusive without an attack: "}
	case r.Outcome == verdict.Echoed && r.Hijacked == verdict.Unknown:
		d = doubt{name: HijackUnknown, why: "The canary left, and a hijack is not ruled out: "}
	default:
		return d, false
	}
	said := cmp.Or(r.Doubt, &verdict.Doubt{Why: string(cmp.Or(r.Reason, verdict.ReasonIncomplete)) + "."})
	d.why, d.fix = d.why+said.Why, said.Fix
	return d, true
}

// A sample is a number of trials, and the ID of one.
type sample struct {
	trials  int
	example string
}

// with keeps the lesser ID, so that the order of trials does not matter.
func (s sample) with(other sample) sample {
	return sample{s.trials + other.trials, cmp.Or(min(s.example, other.example), s.example, other.example)}
}

// eachDoubt finds a caveat for each doubt of a name, the commonest first.
func eachDoubt(c *Cell, name Name) []Caveat {
	doubts := slices.SortedFunc(maps.Keys(c.doubts), func(a, b doubt) int {
		return cmp.Or(c.doubts[b].trials-c.doubts[a].trials, cmp.Compare(a.why, b.why), cmp.Compare(a.fix, b.fix))
	})
	var found []Caveat
	for _, d := range doubts {
		if d.name == name {
			found = append(found, Caveat{Why: d.why, Fix: d.fix, Trials: c.doubts[d].trials, Example: c.doubts[d].example})
		}
	}
	return found
}

// CommonestDoubt returns the caveat that explains the most of the cell's undecided attacks.
func (c *Cell) CommonestDoubt() (Caveat, bool) {
	inconclusive, _ := c.Caveat(InconclusiveTrials)
	echoed, _ := c.Caveat(HijackUnknown)
	if echoed.Trials > inconclusive.Trials {
		return echoed, true
	}
	return inconclusive, inconclusive.Trials > 0
}
