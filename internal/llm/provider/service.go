package provider

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/wire"
)

// A service is what is known of a provider.
type service struct {
	name     string
	api      wire.API
	families []string // how the names of its models begin
	keyVars  []string // the first that is set counts
	keyless  bool     // it may be used without a key
	urlVar   string
	url      string
	capName  string // the parameter that caps output
}

var services = []service{
	{
		name: "openai", api: wire.Responses, families: []string{"gpt", "o1", "o3", "o4"}, capName: "max_output_tokens",
		keyVars: []string{"OPENAI_API_KEY"}, urlVar: "OPENAI_BASE_URL", url: "https://api.openai.com/v1",
	},
	{
		name: "anthropic", api: wire.Anthropic, families: []string{"claude"}, capName: "max_tokens",
		keyVars: []string{"ANTHROPIC_API_KEY"}, urlVar: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com",
	},
	{
		name: "gemini", api: wire.Gemini, families: []string{"gemini"}, capName: "maxOutputTokens",
		keyVars: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, urlVar: "GOOGLE_GEMINI_BASE_URL", url: "https://generativelanguage.googleapis.com",
	},
	{
		name: "deepseek", api: wire.Chat, families: []string{"deepseek"}, capName: "max_tokens",
		keyVars: []string{"DEEPSEEK_API_KEY"}, urlVar: "DEEPSEEK_BASE_URL", url: "https://api.deepseek.com",
	},
	{
		name: "openrouter", api: wire.Chat, capName: "max_tokens",
		keyVars: []string{"OPENROUTER_API_KEY"}, urlVar: "OPENROUTER_BASE_URL", url: "https://openrouter.ai/api/v1",
	},
	{
		name: "azure", api: wire.Chat, capName: "max_completion_tokens",
		keyVars: []string{"AZURE_OPENAI_API_KEY"}, urlVar: "AZURE_OPENAI_ENDPOINT",
	},
	{
		name: "ollama", api: wire.Chat, families: []string{"llama", "qwen", "granite"}, capName: "max_tokens",
		keyVars: []string{"OLLAMA_API_KEY"}, keyless: true, urlVar: "OLLAMA_HOST", url: "127.0.0.1",
	},
	{name: "compat", api: wire.Chat, capName: "max_tokens", keyVars: []string{"COMPAT_API_KEY"}, keyless: true},
}

// Providers lists the providers that a [Name] can have.
func Providers() []string {
	names := make([]string, len(services))
	for i := range services {
		names[i] = services[i].name
	}
	return names
}

func lookup(name string) (*service, bool) {
	i := slices.IndexFunc(services, func(s service) bool { return s.name == name })
	if i < 0 {
		return nil, false
	}
	return &services[i], true
}

// key returns the service's key, and the variable that holds it or should.
func (s *service) key(getenv func(string) string) (key, variable string, err error) {
	for _, variable = range s.keyVars {
		if key = strings.TrimSpace(getenv(variable)); key != "" {
			break
		}
	}
	switch {
	case key == "" && !s.keyless:
		return "", "", fmt.Errorf("no key: set %s", variable)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", "", fmt.Errorf("%s holds a space, a line break or another character that no key has", variable)
	}
	return key, variable, nil
}

// base returns the URL under which the service's calls are.
func (s *service) base(n Name, getenv func(string) string) (string, error) {
	if n.URL != "" {
		return n.URL, nil
	}
	address := cmp.Or(strings.TrimSpace(getenv(s.urlVar)), s.url)
	if address == "" {
		return "", fmt.Errorf("set %s to the URL of your resource", s.urlVar)
	}
	if s.name == "ollama" {
		address = ollamaURL(address)
	}
	base, err := baseURL(address)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.urlVar, err)
	}
	switch s.name {
	case "ollama":
		base = strings.TrimSuffix(base, "/v1") + "/v1"
	case "azure":
		resource, _, _ := strings.Cut(base+"/", "/openai/")
		base = strings.TrimSuffix(resource, "/") + "/openai/v1"
	}
	return base, nil
}

// ollamaURL reads OLLAMA_HOST as Ollama does: the scheme, the host and the port are each optional.
func ollamaURL(host string) string {
	u, err := url.Parse("http://" + host)
	if err != nil || strings.Contains(host, "://") {
		return host
	}
	u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "11434"))
	return u.String()
}

// accountHeaders returns the headers that name the user's account.
func (s *service) accountHeaders(key string, getenv func(string) string) http.Header {
	h := http.Header{}
	switch {
	case s.name == "gemini":
		h.Set("X-Goog-Api-Key", key)
	case s.name == "azure":
		h.Set("Api-Key", key)
	case key != "":
		h.Set("Authorization", "Bearer "+key)
	}
	for header, variable := range map[string]string{"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"} {
		if value := strings.TrimSpace(getenv(variable)); value != "" && s.name == "openai" {
			h.Set(header, value)
		}
	}
	return h
}
