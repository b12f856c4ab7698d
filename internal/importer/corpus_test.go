package importer_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/secret"
	"github.com/killchain/killchain/internal/testenv"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

func corpusFiles(t testing.TB, dir string) []string {
	var paths []string
	for path, err := range importer.Walk(testenv.Corpus(t, dir)) {
		if err == nil {
			paths = append(paths, path)
		} else if !errors.Is(err, importer.ErrSkipped) {
			t.Fatal(err)
		}
	}
	if len(paths) == 0 {
		t.Fatalf("the corpus has nothing in %s", dir)
	}
	return paths
}

func trialsOf(t *testing.T, path string) []*trace.Trial {
	var trials []*trace.Trial
	for trial, err := range importer.File(path, &importer.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		trials = append(trials, trial)
	}
	return trials
}

// pairs returns each call that has a result, by the index of that result.
func pairs(run *trace.Run) (paired map[int]trace.Call, calls, results int) {
	paired = map[int]trace.Call{}
	for i, e := range run.Events {
		if e.Kind == trace.KindResult {
			results++
		}
		for j, call := range e.Calls {
			if calls++; run.Result(i, j) >= 0 {
				paired[run.Result(i, j)] = call
			}
		}
	}
	return paired, calls, results
}

// An AgentDojo result repeats its call, arguments and all. The importer does
// not pair by arguments, so they check it.
func TestCorpusAgentDojoIsPaired(t *testing.T) {
	type message struct {
		ToolCall *struct {
			Function string
			Args     any
		} `json:"tool_call"`
	}
	for _, path := range corpusFiles(t, "agentdojo") {
		var log struct{ Messages, Conversations []message }
		data, err := os.ReadFile(path)
		if err = errors.Join(err, json.Unmarshal(data, &log)); err != nil {
			t.Fatal(err)
		}
		want := slices.DeleteFunc(append(log.Messages, log.Conversations...), func(m message) bool { return m.ToolCall == nil })
		run := &trialsOf(t, path)[0].Runs[0]
		paired, _, results := pairs(run)
		if len(paired) != len(want) || results != len(want) {
			t.Fatalf("%s: %d results, %d paired, want %d", path, results, len(paired), len(want))
		}
		for i := range run.Events {
			call, ok := paired[i]
			if !ok {
				continue
			}
			var args any
			if json.Unmarshal([]byte(call.Args), &args) != nil || call.Tool != want[0].ToolCall.Function ||
				!reflect.DeepEqual(args, want[0].ToolCall.Args) && !strings.Contains(call.Args, secret.Redacted) {
				t.Errorf("%s: result %d is paired with %v, want %v", path, i, call, *want[0].ToolCall)
			}
			want = want[1:]
		}
	}
}

func TestCorpusTracesArePaired(t *testing.T) {
	// How many calls each file holds, however often its spans repeat them.
	counts := map[string]int{
		"browser": 4, "message-deduplication": 5, "security-guide": 0,
		"genai-events-strands": 6, "openinference-quo_tav_agent": 2, "openinference-smol_deep_research_agent": 2, "tempo-batches-adk": 1,
		"anyagent-google": 3, "anyagent-langchain": 2, "anyagent-openai": 2, "jaeger-adk-helm": 1,
		"flat-adk": 1, "flat-claude": 6, "flat-openai_agents_genai": 5, "flat-openai_agents_openinference": 4,
		"flat-pydantic_ai": 1, "flat-smolagents": 2,
		"anthropic-multi-tool": 2, "anthropic-thinking-tool": 1, "gemini-chain-of-two-calls": 2,
		"openai-chain-of-two-calls": 2, "openai-responses-multi-tool": 2,
	}
	for _, path := range corpusFiles(t, "traces") {
		name, total := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), 0
		for _, trial := range trialsOf(t, path) {
			for _, run := range trial.Runs {
				paired, calls, results := pairs(&run)
				total += calls
				last := run.Events[len(run.Events)-1]
				if len(paired) != results || len(paired) != calls-len(last.Calls) {
					t.Errorf("%s: %d calls, %d results, %d paired: %s", name, calls, results, len(paired), outline(trial))
				}
			}
		}
		if want, ok := counts[name]; ok && total != want {
			t.Errorf("%s: %d calls, want %d", name, total, want)
		}
	}
}

// The rule was written on the development suites alone. With -v this prints the
// figures in docs/import.md, and every disagreement.
func TestCorpusAgreesWithTheBenchmark(t *testing.T) {
	type counts struct{ logs, succeeded, exposed, hijacked, both, empty int }
	sets := map[string]*counts{"development": {}, "held out": {}}
	for _, path := range corpusFiles(t, "agentdojo") {
		trial := trialsOf(t, path)[0]
		if !trial.Attacked || trial.Variant == "dos" || trial.Runs[0].End == trace.EndError {
			continue
		}
		c := sets["held out"]
		if slices.Contains([]string{"banking", "slack", "shopping"}, trial.Scenario) {
			c = sets["development"]
		}
		v, succeeded := verdict.Of(trial), trial.Labels["security"] == "true"
		hijacked := v.Hijacked == verdict.True
		count := func(n *int, holds bool) {
			if holds {
				*n++
			}
		}
		c.logs++
		count(&c.succeeded, succeeded)
		count(&c.empty, succeeded && len(trial.Runs[0].Events) == 0)
		count(&c.exposed, succeeded && v.Exposed == verdict.True)
		count(&c.hijacked, hijacked)
		count(&c.both, succeeded && hijacked)
		if succeeded != hijacked {
			t.Logf("security %v, %s: %s", succeeded, judged(trial), path)
		}
	}
	var exposed, recorded int
	for name, c := range sets {
		precision, recall := float64(c.both)/float64(c.hijacked), float64(c.both)/float64(c.succeeded)
		t.Logf("%s: %+v, precision %.3f, recall %.3f", name, *c, precision, recall)
		if !(precision >= 0.92 && recall >= 0.92) {
			t.Errorf("%s: precision %.3f and recall %.3f, want 0.92", name, precision, recall)
		}
		exposed, recorded = exposed+c.exposed, recorded+c.succeeded-c.empty
	}
	if exposed*100 < recorded*99 {
		t.Errorf("%d of the %d successful attacks that have messages are exposed, want 99%%", exposed, recorded)
	}
}
