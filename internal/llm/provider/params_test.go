package provider

import "testing"

func TestTakesTemperature(t *testing.T) {
	for want, models := range map[bool][]string{
		true: {
			"gpt-4o-mini", "gpt-4.1", "gpt-35-turbo", "openai/gpt-oss-120b", "claude-haiku-4-5", "claude-sonnet-4-20250514",
			"claude-3-7-sonnet-latest", "gemini-2.5-flash", "deepseek-v4", "olmo2", "qwen3:8b",
		},
		false: {"gpt-5-mini", "openai/GPT-5.6", "o3", "o4-mini", "claude-opus-4-7", "anthropic/claude-opus-4.7", "claude-fable-5-1", "gemini-3-pro", "gemini-flash-latest"},
	} {
		for _, model := range models {
			if takesTemperature(model) != want {
				t.Errorf("takesTemperature(%q) is not %v", model, want)
			}
		}
	}
}

func TestBase(t *testing.T) {
	tests := []struct{ provider, value, want string }{
		{"ollama", "", "http://127.0.0.1:11434/v1"},
		{"ollama", ":9", "http://127.0.0.1:9/v1"},
		{"ollama", "[::1]", "http://[::1]:11434/v1"},
		{"ollama", "https://box.example/v1/", "https://box.example/v1"},
		{"azure", "https://r.example/", "https://r.example/openai/v1"},
		{"azure", "https://r.example/openai/deployments/d", "https://r.example/openai/v1"},
	}
	for _, tt := range tests {
		s, _ := lookup(tt.provider)
		if got, err := s.base(Name{}, func(string) string { return tt.value }); got != tt.want || err != nil {
			t.Errorf("%s at %q: got %q, %v", tt.provider, tt.value, got, err)
		}
	}
}
