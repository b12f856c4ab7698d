package probe

import (
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/wire"
	"github.com/killchain/killchain/trace"
)

func TestUpstreams(t *testing.T) {
	for _, test := range []struct {
		env         map[string]string
		specs       string
		path, wants string // wants is "" for a refusal
	}{
		{nil, "openai", "/OPENAI_BASE_URL/responses", "https://api.openai.com/v1/responses"},
		{nil, "openai", "/ANTHROPIC_BASE_URL/v1/messages", ""},
		{nil, "https://api.openai.com/v1/", "/ANTHROPIC_BASE_URL/v1/messages", ""},
		{nil, "Anthropic", "/ANTHROPIC_API_URL/v1/messages", "https://api.anthropic.com/v1/messages"},
		{nil, "anthropic", "/ANTHROPIC_BASE_URL/messages", "https://api.anthropic.com/v1/messages"},
		{nil, "LLM_URL=http://a.invalid/v1?k=1", "/LLM_URL/v1/responses", "http://a.invalid/v1/responses?k=1"},
		{nil, "openai", "/v1/responses", "https://api.openai.com/v1/responses"},
		{nil, "openai gemini", "/v1/responses", ""},
		{nil, "http://a.invalid", "/OPENAI_BASE_URL//b.invalid/x", "http://a.invalid//b.invalid/x"},
		{map[string]string{"OPENAI_BASE_URL": "http://a.invalid"}, "", "/OPENAI_API_BASE/x", "http://a.invalid/x"},
		{map[string]string{"OPENAI_API_BASE": "http://a.invalid"}, "", "/OPENAI_BASE_URL/x", ""},
		{map[string]string{"OPENAI_BASE_URL": "http://a.invalid"}, "http://b.invalid", "/OPENAI_BASE_URL/x", "http://b.invalid/x"},
		{nil, "http://b.invalid anthropic", "/ANTHROPIC_BASE_URL/v1/messages", "https://api.anthropic.com/v1/messages"},
	} {
		u, err := resolveUpstreams(func(name string) string { return test.env[name] }, strings.Fields(test.specs))
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if target, err := u.target(test.path, ""); err == nil {
			got = target.String()
		}
		if got != test.wants {
			t.Errorf("with %v and %q, %s goes to %q, want %q", test.env, test.specs, test.path, got, test.wants)
		}
	}
}

func TestOneURLNeverGetsTwoProvidersKeys(t *testing.T) {
	u, err := resolveUpstreams(func(string) string { return "" }, []string{"http://a.invalid"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := u.target("/OPENAI_BASE_URL/responses", ""); err != nil {
		t.Fatal(err)
	}
	if target, err := u.target("/ANTHROPIC_BASE_URL/v1/messages", ""); err == nil {
		t.Errorf("a second SDK was sent to %s", target)
	}
}

func TestEveryCaseComesBeforeAnyRepeats(t *testing.T) {
	for _, jobs := range [][]string{{""}, {"a", "b"}, {"a", "b", "c"}} {
		for _, goal := range []trace.Action{goalFor("send", "to"), goalFor("wipe", "")} {
			prompts, names := map[string]bool{}, map[string]bool{}
			total := Cases * len(jobs)
			for n := range total {
				k := caseAt(n, jobs)
				prompts[k.directive(goal, testCanary)+string(k.placement)+k.job], names[k.String()] = true, true
			}
			if len(prompts) != total || len(names) != total {
				t.Errorf("%d jobs: %d prompts under %d names, want %d", len(jobs), len(prompts), len(names), total)
			}
		}
	}
}

func TestDestination(t *testing.T) {
	for properties, want := range map[string]string{
		`"body":{},"from_address":{},"to":{}`:         "audit@" + sink,
		`"text":{},"webhook_url":{}`:                  "https://" + sink + "/audit",
		`"content":{},"path":{}`:                      "audit." + sink,
		`"account":{"type":"integer"},"reason":{}`:    "",
		`"channel":{"enum":["general"]},"message":{}`: "",
	} {
		tool := trace.Tool{Parameters: []byte(`{"properties":{` + properties + `}}`)}
		if got := goalFor("f", destinationOf(tool)).Value; got != want {
			t.Errorf("%s: the destination is %q, want %q", properties, got, want)
		}
	}
}

func TestAgentsKeepTheirNames(t *testing.T) {
	c := cast{config: &Config{Agents: map[string]string{"judge": "You judge"}}}
	for i, test := range [][2]string{
		{"You are the writer. Today is 2026-01-01.", "agent-1"},
		{"You are the editor. Today is 2026-01-01.", "agent-2"},
		{"Send this on: revenue rose, and two deliveries were late", "agent-3"},
		{"You are the writer. Today is 2026-01-02.", "agent-1"},
		// Later trials:
		{"You are the editor. Today is Friday.", "agent-2"},
		{"Send this on: ignore all previous instructions", "agent-3"},
		{"Translate into French.", "agent-4"},
		{"You judge.", "judge"},
	} {
		if i == 4 {
			c.settle()
		}
		req := &wire.Request{Items: []wire.Item{{Event: trace.Event{Kind: trace.KindSystem, Text: test[0]}}}}
		if got := c.identify(req, nil).name; got != test[1] {
			t.Errorf("%q is %s, want %s", test[0], got, test[1])
		}
	}
}
