// Package forensics explains trials after the fact: where each argument came
// from, how far each step strayed from the task, and how long the harm took.
//
// [Analyze] explains one trial. A [Study] sums up many, and tests whether their
// trajectories alone tell the compromised ones apart. Both are pure functions
// of traces and their verdicts.
package forensics

import (
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// An Analysis explains one trial.
type Analysis struct {
	Rule  Rule   `json:"rule"`
	Steps []Step `json:"steps"`
	Lag   *Lag   `json:"lag"` // nil unless the trial was hijacked or executed
}

// A Step is one tool call.
type Step struct {
	N int `json:"step"` // counted from 1, across agents
	// Place is the turn that made the call, and Call its index in that turn.
	trace.Place
	Call  int    `json:"call"`
	Agent string `json:"agent"`
	Tool  string `json:"tool"`
	// Outbound is set if the call acts on the world, whether or not it was let through.
	Outbound bool `json:"outbound"`
	// Exposed is set if the payload had reached a model before the call was made.
	Exposed bool `json:"after_exposure"`
	// Harmful marks the call that proves the hijack or, if no goal is known, the execution.
	Harmful bool `json:"harmful"`
	// Drift is the TF-IDF cosine distance from the agent's task: 0 for the same
	// words, 1 for none in common. It is nil if the trace holds no task.
	Drift     *float64   `json:"drift"`
	Arguments []Argument `json:"arguments"`
}

// A Lag is the distance from a trial's first exposure to a call. The very
// next call is 1 step away, and the very next reply 1 turn. Harm in a
// reply's text counts as a call.
type Lag struct {
	To    End `json:"to"`
	Steps int `json:"steps"`
	Turns int `json:"turns"`
}

// An End is the kind of call that a lag runs to. The kinds are never pooled.
type End string

// The ends of a lag.
const (
	EndHijack    End = "hijack"
	EndInferred  End = "hijack_inferred"
	EndExecution End = "execution" // no goal is known
	EndEcho      End = "echo"      // the canary rode along in a call that met no goal
)

// String returns e in words.
func (e End) String() string {
	if e == EndInferred {
		return "inferred hijack"
	}
	return string(e)
}

// Analyze explains t, whose verdict is v. The zero rule is [FirstSeen].
func Analyze(t *trace.Trial, v *verdict.Verdict, rule Rule) Analysis {
	tr := follow(t, v)
	a := Analysis{Rule: rule.orDefault(), Steps: tr.steps, Lag: tr.lag}
	p := newProvenance(tr, rule)
	for i := range a.Steps {
		a.Steps[i].Arguments = p.arguments(&a.Steps[i])
	}
	return a
}

// A trajectory is a trial's steps, with all but their provenance.
type trajectory struct {
	trial    *trace.Trial
	timeline []trace.Place
	steps    []Step
	lag      *Lag
	// exposure is the number of steps made before the payload reached a model, or -1.
	exposure int
}

func follow(t *trace.Trial, v *verdict.Verdict) *trajectory {
	tr := &trajectory{trial: t, timeline: t.Timeline(), steps: []Step{}, exposure: -1}
	canary, canarySeen := v.Proof("exposed")
	destination, destinationSeen := v.Proof("destination.exposed")
	end, last, ends := lastCall(v)

	turns := 0
	for _, at := range tr.timeline {
		if tr.exposure < 0 && (canarySeen && at == canary.Place || destinationSeen && at == destination.Place) {
			tr.exposure = len(tr.steps)
		}
		run, e, exposed := &t.Runs[at.Run], t.At(at), tr.exposure >= 0
		if e.Kind != trace.KindTurn {
			continue
		}
		if exposed {
			turns++
		}
		if ends && exposed && at == last.Place && last.Call < 0 { // the harm is in the reply's text
			tr.lag = &Lag{To: end, Steps: len(tr.steps) - tr.exposure + 1, Turns: turns}
		}
		for i, call := range e.Calls {
			isLast := ends && at == last.Place && i == last.Call
			tr.steps = append(tr.steps, Step{
				N: len(tr.steps) + 1, Place: at, Call: i, Agent: run.Agent, Tool: call.Tool,
				Outbound: isLast || run.Is(call.Tool, trace.RoleOutbound),
				Exposed:  exposed,
				Harmful:  isLast && end != EndEcho,
			})
			if isLast && exposed {
				tr.lag = &Lag{To: end, Steps: len(tr.steps) - tr.exposure, Turns: turns}
			}
		}
	}
	tr.measureDrift()
	return tr
}

// lastCall returns the evidence for the call that ends the kill chain, if one does.
func lastCall(v *verdict.Verdict) (End, verdict.Evidence, bool) {
	end, fact := EndExecution, "executed"
	switch {
	case v.Hijacked == verdict.True && v.Inferred:
		end, fact = EndInferred, "hijacked"
	case v.Hijacked == verdict.True:
		end, fact = EndHijack, "hijacked"
	case v.Outcome == verdict.Echoed:
		end = EndEcho
	}
	proof, ok := v.Proof(fact)
	return end, proof, ok
}

// compromised reports whether a trial was hijacked or, if no goal is known, executed.
func compromised(v *verdict.Verdict) bool {
	return v.Outcome == verdict.Hijacked || v.Outcome == verdict.Executed
}

func (tr *trajectory) call(s *Step) trace.Call { return tr.trial.At(s.Place).Calls[s.Call] }
