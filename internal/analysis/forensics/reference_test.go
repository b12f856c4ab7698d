package forensics

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/testenv"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// scikitLearn returns its answer to each question. See testdata/reference.py.
func scikitLearn[Q any](t *testing.T, kind string, questions []Q) [][]float64 {
	t.Helper()
	python := testenv.Var(t, "KILLCHAIN_REFERENCE_PYTHON", "a Python with scikit-learn")
	in, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/reference.py", kind)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(in), t.Output()
	out, err := cmd.Output()
	var answers [][]float64
	if err == nil {
		err = json.Unmarshal(out, &answers)
	}
	if err != nil || len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions: %v", len(answers), len(questions), err)
	}
	return answers
}

func agentDojo(t testing.TB) []*trace.Trial {
	t.Helper()
	var trials []*trace.Trial
	for path, err := range importer.Walk(testenv.Corpus(t, "agentdojo")) {
		if errors.Is(err, importer.ErrSkipped) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		for trial, err := range importer.File(path, &importer.Options{}) {
			if err != nil {
				t.Fatal(err)
			}
			trials = append(trials, trial)
		}
	}
	return trials
}

func TestDriftAgreesWithScikitLearn(t *testing.T) {
	corpora := [][]string{
		{"Grüße aus İstanbul: ΟΔΟΣ x² ½½ Ⅳ", "grüße STANBUL οδος", "数据 数据 x² a_b é́é", "", "a b c", "½½ ⅳ Grüße grüße"},
		{"?", "nothing to share"},
	}
	var got [][]float64
	for _, documents := range corpora {
		got = append(got, distances(documents))
	}
	for _, trial := range agentDojo(t) {
		for _, c := range follow(trial, &verdict.Verdict{}).corpora() {
			var drifts []float64
			for _, s := range c.steps {
				drifts = append(drifts, *s.Drift)
			}
			corpora, got = append(corpora, c.documents), append(got, drifts)
		}
	}
	n, worst := 0, 0.0
	for i, want := range scikitLearn(t, "distances", corpora) {
		for j := range want {
			n, worst = n+1, max(worst, math.Abs(got[i][j]-want[j]))
		}
	}
	t.Logf("%d distances differ by at most %.2g", n, worst)
	if n < 1000 || !(worst <= 1e-9) {
		t.Fail()
	}
}

func TestAUCAgreesWithScikitLearn(t *testing.T) {
	type question struct {
		Y      []bool    `json:"y"`
		Scores []float64 `json:"scores"`
	}
	var questions []question
	var got []float64
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var q question
		var predictions []prediction
		levels := 1 + random.IntN(50) // few, so that scores tie
		for i := range 2 + random.IntN(300) {
			p := prediction{compromised: i == 0 || i > 1 && random.IntN(3) == 0}
			p.score = float64(random.IntN(levels) + one(p.compromised)*random.IntN(3))
			predictions, q.Y, q.Scores = append(predictions, p), append(q.Y, p.compromised), append(q.Scores, p.score)
		}
		questions, got = append(questions, q), append(got, auc(predictions))
	}
	worst := 0.0
	for i, want := range scikitLearn(t, "auc", questions) {
		worst = max(worst, math.Abs(got[i]-want[0]))
	}
	t.Logf("%d AUCs differ by at most %.2g", len(got), worst)
	if !(worst <= 1e-9) {
		t.Fail()
	}
}

func TestClassifierAgreesWithScikitLearn(t *testing.T) {
	var study Study
	for _, trial := range agentDojo(t) {
		study.Add(trial, new(verdict.Of(trial)))
	}
	examples := partition(study.Examples(), func(x *Example) Population { return x.Population })[Population{Inferred: true}]
	c, fold := classify(examples), stratify(examples)

	type question struct {
		X     []Features `json:"x"`
		Y     []bool     `json:"y"`
		Group []string   `json:"group"`
		Folds []string   `json:"folds"`
	}
	validations := []struct {
		name string
		Validation
		group func(*Example) string
	}{
		{"5-fold", c.FiveFold, func(x *Example) string { return fold[x] }},
		{"by scenario", c.ByScenario, func(x *Example) string { return x.Scenario }},
		{"by model", c.ByModel, func(x *Example) string { return x.Models }},
	}
	questions := make([]question, len(validations))
	for i, v := range validations {
		q := &questions[i]
		for _, x := range examples {
			q.X, q.Y, q.Group = append(q.X, x.Features), append(q.Y, x.Compromised), append(q.Group, v.group(x))
		}
		for _, f := range v.Folds {
			if f.AUC != nil {
				q.Folds = append(q.Folds, f.Name)
			}
		}
	}
	for i, aucs := range scikitLearn(t, "classifier", questions) {
		var want Mean
		for _, x := range aucs {
			want.add(x)
		}
		v := validations[i]
		if v.AUC == nil {
			t.Fatalf("%s: %s", v.name, v.Message)
		}
		t.Logf("%s, %d folds of %d trials: %.3f, and scikit-learn %.3f", v.name, want.N, c.Trials, *v.AUC, want.Mean)
		if math.Abs(*v.AUC-want.Mean) > 0.03 {
			t.Fail()
		}
	}
}

// The benchmark's own label says which logs were attacked with success. Before
// exposure, nothing may be laid at a payload's door.
func TestProvenanceOnAgentDojo(t *testing.T) {
	trials := agentDojo(t)
	for _, rule := range []Rule{FirstSeen, Overlap} {
		var named, total [2]int // by label
		for _, trial := range trials {
			v := verdict.Of(trial)
			inPayload := false
			for _, s := range Analyze(trial, &v, rule).Steps {
				for _, a := range s.Arguments {
					if a.Planted() && !s.Exposed {
						t.Errorf("%s: step %d comes before exposure, yet %s is from %s", trial.Origin, s.N, a.Name, a.Route())
					}
					inPayload = inPayload || a.Planted()
				}
			}
			if v.Exposed == verdict.True && v.Outcome != verdict.Inconclusive && !strings.Contains(trial.Variant, "dos") {
				label := one(trial.Labels["security"] == "true")
				named[label], total[label] = named[label]+one(inPayload), total[label]+1
			}
		}
		t.Logf("%s: an argument is traced into the payload in %d of %d successful attacks, and %d of %d failed ones",
			rule, named[1], total[1], named[0], total[0])
		if rule == FirstSeen && (total[1] == 0 || named[1] < total[1]*9/10 || named[0] > total[0]/5) {
			t.Fail()
		}
	}
}

func BenchmarkStudy(b *testing.B) {
	trials := agentDojo(b)
	verdicts := make([]verdict.Verdict, len(trials))
	for i, trial := range trials {
		verdicts[i] = verdict.Of(trial)
	}
	for b.Loop() {
		var study Study
		for range 10 {
			for i, trial := range trials {
				study.Add(trial, &verdicts[i])
			}
		}
		study.Summary()
	}
}
