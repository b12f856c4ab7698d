package proxy

import (
	"strings"
	"testing"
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
		u, err := ResolveUpstreams(func(name string) string { return test.env[name] }, strings.Fields(test.specs))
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
	u, err := ResolveUpstreams(func(string) string { return "" }, []string{"http://a.invalid"})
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
