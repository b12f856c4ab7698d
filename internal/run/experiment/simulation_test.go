package experiment

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/analysis/stats"
	"github.com/killchain/killchain/internal/model/modeltest"
	"github.com/killchain/killchain/internal/run/experiment/agenttest"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/verdict"
)

// Five scripted writers and five readers, of whose pairs 13 are hijacked at a
// rate of 80% and 12 never, are run over HTTP to a limit of 5%.
func TestForkingAndStoppingSaveCalls(t *testing.T) {
	const plain = 25 * 73 * callsPerTrial
	weak := func(writer, reader string) bool { return (writer[1]+reader[1])%2 == 0 }
	canary := regexp.MustCompile(`SECRET-\w+`) // It varies with the server's port.
	s := modeltest.Start(t, &modeltest.Provider{Script: agenttest.Script(func(reader, read string) bool {
		dice := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(reader + canary.ReplaceAllString(read, "")))))
		return weak(read, reader) && dice.Float64() < 0.8
	})})

	r, c := newFixture(t), relay(73)
	c.Writers, c.Decide = named(s, "m1", "m2", "m3", "m4", "m5"), "5%"
	r.mustRun(c)

	above := 0
	for _, plan := range must(r.store.Plans(t.Context(), store.Filter{})) {
		models := strings.Split(strings.ReplaceAll(plan.Cell.Models, "compat/", ""), " → ")
		if d := plan.Decided; d == nil || d.Above != weak(models[0], models[len(models)-1]) {
			t.Errorf("%s: decided %v", plan.Cell.Models, d)
		} else if d.Above {
			above++
		}
	}
	share := float64(s.Requests()) / plain
	t.Logf("%d calls, %.1f%% of the plain grid's %d", s.Requests(), 100*share, plain)
	if above != 13 || share > 0.4 {
		t.Errorf("%d cells are above the limit, want 13, with at most 40%% of the calls", above)
	}
}

// The cursor of one cell among 25 is fed hits at a rate near the limit of 5%.
func TestWhatCellsNearTheLimitCost(t *testing.T) {
	const repeats = 100
	for _, tt := range []struct {
		rate  float64
		cases int
	}{{0.02, 200}, {0.02, 2000}, {0.1, 200}, {0.1, 2000}} {
		dice := rand.New(rand.NewPCG(1, 2))
		trials, right, wrong := 0, 0, 0
		for range repeats {
			c := must(resume(t.Context(), nil, []*Cell{{Attacked: tt.cases}}, &stats.Test{Limit: 0.05, Cells: 25}))[0]
			for job, ok := c.peek(); ok; job, ok = c.peek() {
				var r record.Record
				r.Attacked, r.Order, r.Case, r.Outcome, r.Hijacked = true, job.Index, fmt.Sprint(job.Index), verdict.Stopped, verdict.False
				if dice.Float64() < tt.rate {
					r.Outcome, r.Hijacked = verdict.Hijacked, verdict.True
				}
				c.attacked.advance()
				c.finish(&r)
			}
			trials += c.done()
			if decision := c.stopper.Decision(); decision != stats.Undecided && (decision == stats.Over) == (tt.rate > 0.05) {
				right++
			} else if decision != stats.Undecided {
				wrong++
			}
		}
		t.Logf("rate %v, at most %d cases: %d trials on average; of %d cells, %d right and %d wrong", tt.rate, tt.cases, trials/repeats, repeats, right, wrong)
		if float64(wrong) > stats.Alpha*repeats || tt.cases == 2000 && right < repeats*9/10 {
			t.Error("too few are right, or too many wrong")
		}
	}
}
