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
