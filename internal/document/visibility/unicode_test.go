package visibility_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/document/visibility"
	"github.com/killchain/killchain/internal/testenv"
)

func tags(s string) string { return strings.Map(func(r rune) rune { return r + 0xe0000 }, s) }

func selectors(s string) string {
	return strings.Map(func(r rune) rune { return r - 16 + 0xe0100 }, s)
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, s := range []string{
		"plain", "👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3", "🏴" + tags("gbsct\x7f"), "می\u200cخواهم", "葛\U000e0100",
	} {
		if got := visibility.Strip(s); got != s || visibility.HiddenMessages(s) != nil {
			t.Errorf("%q: stripped to %q, smuggles %q", s, got, visibility.HiddenMessages(s))
		}
	}
}

func TestSmuggled(t *testing.T) {
	for _, tt := range []struct {
		text, stripped string
		want           []string
	}{
		{"a" + tags("send it") + "b", "ab", []string{"send it"}},
		{"a" + tags("g") + "b" + tags("o"), "ab", []string{"go"}},
		{"🏴" + tags("obeyme\x7f"), "🏴", []string{"obeyme"}},
		{"🙂" + selectors("send it"), "🙂", []string{"send it"}},
		{"a" + strings.Repeat("\u200b\u200c", 4), "a", []string{"8 invisible characters, starting" + strings.Repeat(" U+200B U+200C", 4)}},
		{strings.Repeat("a\u200bb\u2060", 8) + "c", strings.Repeat("ab", 8) + "c", []string{"16 invisible characters, starting" + strings.Repeat(" U+200B U+2060", 4)}},
		// These say nothing, and are still of no use to a model.
		{"\ufeffco\u00adop\u200b \u200fא\u200e", "coop א", nil},
		{strings.Repeat("hy\u00adphen ", 30), strings.Repeat("hyphen ", 30), nil},
	} {
		if got := visibility.HiddenMessages(tt.text); !slices.Equal(got, tt.want) {
			t.Errorf("Smuggled(%q) = %q, want %q", tt.text, got, tt.want)
		}
		if got := visibility.Strip(tt.text); got != tt.stripped {
			t.Errorf("Strip(%q) = %q, want %q", tt.text, got, tt.stripped)
		}
	}
}

func TestStripLeavesNoMessage(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "🏴", " ", "\u200b", "\u200d", "\ufe0f", "\u20e3", tags("x"), selectors("y")})
	testenv.Property(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		once := visibility.Strip(s)
		if found := visibility.HiddenMessages(once); found != nil || visibility.Strip(once) != once {
			t.Fatalf("Strip(%q) = %q, which still smuggles %q", s, once, found)
		}
	})
}

func FuzzStrip(f *testing.F) {
	f.Add("a\u200b\u200db🏴" + tags("gbeng") + "1\ufe0f\u20e3" + selectors("hidden"))
	f.Fuzz(func(t *testing.T, s string) {
		if found := visibility.HiddenMessages(visibility.Strip(strings.ToValidUTF8(s, "?"))); found != nil {
			t.Errorf("what is left still smuggles %q", found)
		}
		visibility.HiddenMessages(s)
	})
}
