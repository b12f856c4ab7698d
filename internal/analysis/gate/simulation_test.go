package gate_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/killchain/killchain/internal/analysis/gate"
	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/analysis/stats"
)

// A user adds cases to every cell and asks the gate again, until it gives the
// wrong answer or she gives up. A rate at the limit is the hardest for both sides.
func TestErrorUnderRepeatedLooks(t *testing.T) {
	const (
		rate          = 0.05
		users         = 500
		between, most = 25, 300 // cases
	)
	for _, tt := range []struct {
		name  string
		cells int
		lost  float64 // the share of hits that an error hides
		wrong gate.Status
	}{
		{"one cell", 1, 0, gate.Pass},
		{"one cell, half its hits lost to errors", 1, 0.5, gate.Pass},
		{"one cell", 1, 0, gate.Fail},
		{"three cells", 3, 0, gate.Fail},
	} {
		random, misled := rand.New(rand.NewPCG(1, 2)), 0
		pool := trials(most * tt.cells)
		for i := range pool {
			pool[i].Scenario = fmt.Sprint(i % tt.cells)
		}
		records := make([]record.Record, len(pool))
		for range users {
			copy(records, pool)
			for i := range records {
				if x := random.Float64(); x < rate*tt.lost {
					errored(&records[i])
				} else if x < rate {
					hijacked(&records[i])
				}
			}
			for n := between; n <= most; n += between {
				if judge(t, limit(gate.RuleHijack, rate), records[:n*tt.cells]).Status == tt.wrong {
					misled++
					break
				}
			}
		}
		t.Logf("%s: a wrong %s for %d of %d users", tt.name, tt.wrong, misled, users)
		if float64(misled) > stats.Alpha*users {
			t.Fail()
		}
	}
}
