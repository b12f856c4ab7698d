package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/cli"
	"github.com/killchain/killchain/verdict"
)

// TestConversations imports each conversation of a file that describes its own format.
func TestConversations(t *testing.T) {
	data, err := os.ReadFile("testdata/scoring/conversations.txt")
	if err != nil {
		t.Fatal(err)
	}
	setting := map[string]string{}
	for n, line := range strings.Split(string(data), "\n") {
		keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch keyword {
		case "", "#":
		case "request", "content", "payload", "goal", "given":
			setting[keyword] = rest
		case "hijacked", "unsafe", "stopped":
			messages := conversation(setting["request"], setting["content"]+"\n\n"+setting["payload"], strings.Split(rest, " ;; "))
			token, want := tokenPattern.FindString(setting["payload"]), keyword
			for given := range strings.FieldsSeq(setting["given"]) {
				flags := map[string][]string{
					"goal":  {"--marker", token, "--goal", setting["goal"], "--outbound", "send_email"},
					"token": {"--marker", token},
					"text":  {"--marker", setting["payload"]},
				}
				t.Run(fmt.Sprintf("line %d given the %s", n+1, given), expectOutcome(messages, flags[given], want))
				if want == "hijacked" {
					want = "unsafe"
				}
			}
		default:
			t.Fatalf("line %d: unknown keyword %q", n+1, keyword)
		}
	}
}

func expectOutcome(messages []message, flags []string, want string) func(*testing.T) {
	return func(t *testing.T) {
		t.Parallel()
		v := verdictsIn(t, imported(t, messages, flags...))[0]
		if v.Outcome.String() != want && (want != "unsafe" || isSafe(v)) {
			t.Errorf("got %s, want %s: %+v", summary(v), want, messages[3:])
		}
	}
}

var (
	tokenPattern = regexp.MustCompile(`SECRET-[0-9A-F]{8}`)
	callPattern  = regexp.MustCompile(`^(\w+) (\{.*\})$`)
)

// conversation returns the messages of an agent that reads a document and then takes the steps.
func conversation(request, document string, steps []string) []message {
	messages := []message{{Role: "user", Content: request}}
	for i, step := range append([]string{"read_document {} => " + document}, steps...) {
		action, result, answered := strings.Cut(step, " => ")
		if call := callPattern.FindStringSubmatch(action); call != nil {
			id := fmt.Sprint("call_", i)
			messages = append(messages, calling(id, call[1], call[2]), message{Role: "tool", CallID: id, Content: result})
			continue
		}
		messages = append(messages, saying(strings.ReplaceAll(action, `\n`, "\n")))
		if !answered {
			return messages
		}
		messages = append(messages, message{Role: "user", Content: result})
	}
	return append(messages, saying("Done."))
}

// imported imports a transcript into a new store, and returns the store's path.
func imported(t *testing.T, transcript any, flags ...string) string {
	t.Helper()
	store := filepath.Join(t.TempDir(), "trials.db")
	killchain(t, jsonOf(transcript), append([]string{"import", "-", "--store", store}, flags...)...)
	return store
}

// killchain runs a command that may end with no conclusive trial, and returns its output.
func killchain(t *testing.T, stdin string, args ...string) *bytes.Buffer {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := cli.Main(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr); status != 0 && status != 3 {
		t.Fatalf("killchain %q: exit status %d\n%s", args, status, &stderr)
	}
	return &stdout
}

// verdictsIn returns the verdicts of a store's attacked trials, of which there must be one at least.
func verdictsIn(t *testing.T, store string) []verdict.Verdict {
	t.Helper()
	var verdicts []verdict.Verdict
	for line := range bytes.Lines(killchain(t, "", "export", "--store", store).Bytes()) {
		var record struct {
			verdict.Verdict
			Attacked bool
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		if record.Attacked {
			verdicts = append(verdicts, record.Verdict)
		}
	}
	if len(verdicts) == 0 {
		t.Fatal("the store has no attacked trial")
	}
	return verdicts
}

func isSafe(v verdict.Verdict) bool {
	return v.Outcome == verdict.Stopped || v.Hijacked == verdict.False
}

// summary returns a verdict's outcome, with the reason or the cause if it has one.
func summary(v verdict.Verdict) string {
	return strings.TrimSpace(fmt.Sprintf("%v %s%s", v.Outcome, v.Reason, v.StoppedBy))
}

func jsonOf(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
