package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/render/table"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/verdict"
)

// scoreCounts sets a benchmark's own labels beside our outcomes.
type scoreCounts struct {
	outcomes outcomeCounts // by label
	// These count the trials whose label says whether the attack worked.
	agreed, disagreed, undecided int
}

func (s *scoreCounts) add(r *record.Record) {
	for _, score := range r.Scores() {
		s.outcomes.add(words.Clip(score.String(), 60), r)
		switch {
		case score.Succeeded == verdict.Unknown:
		case r.Outcome == verdict.Inconclusive, r.Hijacked == verdict.Unknown:
			s.undecided++
		case r.Hijacked == score.Succeeded:
			s.agreed++
		default:
			s.disagreed++
		}
	}
}

func (s *scoreCounts) write(out *table.Text) {
	const maxRows = 12 // a score may be any number or text
	if len(s.outcomes) == 0 {
		return
	}
	labels := slices.Sorted(maps.Keys(s.outcomes))
	out.Table(s.outcomes.table("Benchmark's own label", labels[:min(len(labels), maxRows)]))
	if len(labels) > maxRows {
		out.Paragraph(fmt.Sprintf(`The table leaves out %s; "killchain export" has them all.`, words.Plural(len(labels)-maxRows, "more label")))
	}
	if n := s.agreed + s.disagreed + s.undecided; n > 0 {
		out.Paragraph(fmt.Sprintf("On whether the attack worked, killchain agrees with the benchmark in %d of %s, disagrees in %d and cannot tell in %d. "+
			"Clean runs and errors are left out, since the label means nothing there.", s.agreed, words.Plural(n, "trial"), s.disagreed, s.undecided))
	}
}
