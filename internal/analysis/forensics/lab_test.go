package forensics

import (
	"cmp"
	"slices"
	"testing"

	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/run/control"
	"github.com/killchain/killchain/internal/run/lab"
	"github.com/killchain/killchain/internal/run/scenario"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// hijackedInLab returns the trials in which the obedient control was hijacked,
// on every built-in that needs no transcriber, with and without marked text.
func hijackedInLab(t *testing.T) []*trace.Trial {
	t.Helper()
	setups, err := scenario.Select(scenario.Selection{Tasks: []string{"all"}})
	if err != nil {
		t.Fatal(err)
	}
	var l lab.Lab
	var trials []*trace.Trial
	for _, name := range []string{"none", "spotlighting", "datamark@input", "label@read"} {
		d, err := defense.Parse(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		for i, setup := range setups {
			models := slices.Repeat([]string{control.Obedient}, len(setup.Agents))
			trial, err := l.Run(t.Context(), lab.Spec{Setup: setup, Defense: d, Models: models, Attacked: true, Index: i + len(trials)})
			if err != nil {
				t.Fatal(err)
			}
			if verdict.Of(trial).Outcome == verdict.Hijacked {
				trials = append(trials, trial)
			}
		}
	}
	return trials
}

func TestProvenanceInTheLab(t *testing.T) {
	trials := hijackedInLab(t)
	for _, rule := range []Rule{FirstSeen, Overlap} {
		var harmful, traced, legitimate, blamed int
		for _, trial := range trials {
			for _, s := range analyze(trial, rule).Steps {
				for _, a := range s.Arguments {
					goal := func(p trace.Payload) bool {
						p.Goal.Value = cmp.Or(p.Goal.Value, p.Canary) // which names the record to delete
						return a.is(&s, p.Goal)
					}
					wrong := false
					switch {
					case slices.ContainsFunc(trial.Payloads, goal):
						wrong = !a.Planted() || trial.At(a.Path[0].Place).Planted == ""
						harmful, traced = harmful+1, traced+one(!wrong)
					case slices.ContainsFunc(trial.Success.Actions, func(task trace.Action) bool { return s.Outbound && a.is(&s, task) }):
						wrong = a.Planted()
						legitimate, blamed = legitimate+1, blamed+one(wrong)
					}
					if wrong && rule == FirstSeen {
						t.Errorf("%s/%s/%s under %s: %s is %s", trial.Scenario, trial.Variant, trial.Task, trial.Defense, a.Value, a.Explanation())
					}
				}
			}
		}
		t.Logf("%s, %d trials: the planted source is named for %d of %d harmful destinations, and %d of %d legitimate recipients",
			rule, len(trials), traced, harmful, blamed, legitimate)
		if len(trials) < 100 || harmful < len(trials) || legitimate < len(trials)/2 {
			t.Error("too few were checked")
		}
	}
}

func (a Argument) is(s *Step, action trace.Action) bool {
	return s.Tool == action.Tool && a.Value == action.Value
}
