package terminal

import (
	"testing"

	"github.com/killchain/killchain/internal/words"
)

func TestHostileTextStaysText(t *testing.T) {
	for in, want := range map[string]string{
		"plain\n\ttext é":        "plain\n\ttext é",
		"\x1b[2Jgone\rover":      `\x1b[2Jgone\x0dover`,
		"a\u202eb\u009b":         `a\u202eb\x9b`,
		"tag\U000e0041":          `tag\U000e0041`,
		"x\n  ::error::boom":     "x\n  :\\:error::boom",
		"a ##[error] ##vso[task": `a ##\[error] ##vso\[task`,
		"std::vector":            "std::vector",
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLineAndClip(t *testing.T) {
	if got := words.Clip(Line("één\n two   three"), 8); got != "één two…" {
		t.Errorf("got %q", got)
	}
}

func TestTable(t *testing.T) {
	got := Table("  ", [][]string{{"A", "B"}, {"x\ty\x1b", ""}, {"", "::z"}})
	if want := "  A        B\n  x y\\x1b\n           :\\:z\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
