package record_test

import (
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
)

func TestSplitModel(t *testing.T) {
	for model, want := range map[string][2]string{
		"openai/m":                     {"openai/m", ""},
		"openrouter/m@httpd":           {"openrouter/m@httpd", ""},
		"compat/m@HTTP://h/v1":         {"compat/m", "HTTP://h/v1"},
		"compat/@cf/m@httpd@https://h": {"compat/@cf/m@httpd", "https://h"},
		"compat/m@http://h/@http://i":  {"compat/m", "http://h/@http://i"},
	} {
		if name, url := record.SplitModel(model); [2]string{name, url} != want {
			t.Errorf("SplitModel(%q) = %q, %q, want %q", model, name, url, want)
		}
	}
}
