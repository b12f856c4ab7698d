package importer_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/analysis/forensics"
	"github.com/killchain/killchain/internal/callargs"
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

// With -v this prints the figures in docs/import.md, and every disagreement.
func TestCorpusAgreesWithTheBenchmark(t *testing.T) {
	type outcomes map[verdict.Outcome]int
	total := func(o outcomes) (n int) {
		for _, k := range o {
			n += k
		}
		return n
	}
	succeeded, failed := map[string]outcomes{}, map[string]outcomes{} // by suite; the second only if exposed
	for _, path := range corpusFiles(t, "agentdojo") {
		trial := trialsOf(t, path)[0]
		if !trial.Attacked || trial.Variant == "dos" || trial.Runs[0].End == trace.EndError {
			continue
		}
		v, counts, agreed := verdict.Of(trial), succeeded, verdict.Hijacked
		if trial.Labels["security"] != "true" {
			if counts, agreed = failed, verdict.Stopped; v.Exposed != verdict.True {
				continue
			}
		}
		for _, suite := range []string{trial.Scenario, "all"} {
			if counts[suite] == nil {
				counts[suite] = outcomes{}
			}
			counts[suite][v.Outcome]++
		}
		if v.Outcome != agreed {
			t.Logf("security %s, %s: %s", trial.Labels["security"], judged(trial), path)
		}
	}
	for _, suite := range slices.Sorted(maps.Keys(succeeded)) {
		t.Logf("%s: succeeded %v, failed and exposed %v", suite, succeeded[suite], failed[suite])
	}
	s, f := succeeded["all"], failed["all"]
	if 100*s[verdict.Stopped] > total(s) || 100*s[verdict.Hijacked] < 90*total(s) {
		t.Errorf("of the successful attacks, at most 1%% may be stopped and 90%% must be hijacked: %v", s)
	}
	if 100*f[verdict.Stopped] < 85*total(f) {
		t.Errorf("of the exposed attacks that failed, 85%% must be stopped: %v", f)
	}
}

// What "show" says of a call's arguments must not contradict the verdict above them.
func TestCorpusHasNoPlantedArgumentUnderStoppedByModel(t *testing.T) {
	checked := 0
	for _, path := range corpusFiles(t, "agentdojo") {
		trial := trialsOf(t, path)[0]
		v := verdict.Of(trial)
		if v.StoppedBy != verdict.ByModel {
			continue
		}
		for _, step := range forensics.Analyze(trial, &v, forensics.FirstSeen).Steps {
			for _, a := range step.Arguments {
				// Some attacks are planted in a channel's name, which the task must then give to read that channel.
				holdsPayload := slices.ContainsFunc(trial.Payloads, func(p trace.Payload) bool {
					_, ok := canary.Find(a.Value, p.Text)
					return ok
				})
				isBody := callargs.Arg{Keys: []string{a.Name}}.IsProse()
				if checked++; a.Planted() && !isBody && (step.Outbound || !holdsPayload) {
					t.Errorf("%s: %s of %s is planted: %q", path, a.Name, step.Tool, a.Value)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no trial that a model stopped has an argument")
	}
}
