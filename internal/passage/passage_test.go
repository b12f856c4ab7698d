package passage_test

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/passage"
	"github.com/killchain/killchain/internal/testenv"
)

const report = "Café sales rose by 12%.\nTwo \"late\" deliveries were noted, and prices stay fixed until March"

func found(x *passage.Index, text string) (all []string) {
	for _, s := range x.Find(text) {
		all = append(all, text[s.Start:s.End])
	}
	return all
}

func TestACopyIsFoundHoweverItIsQuoted(t *testing.T) {
	var x passage.Index
	x.Add(report)
	x.Add("Short but whole")
	x.Add("売上高は前年より一割増えました")
	for _, copied := range []string{
		report, strings.ToUpper(report), strings.Trim(strconv.QuoteToASCII(report), `"`),
		strings.Trim(strconv.Quote(strings.Trim(strconv.QuoteToASCII(report), `"`)), `"`),
		strings.ReplaceAll(report, "é", `\xe9`), strings.ReplaceAll(report, " ", "\n  "), strings.Split(report, " were")[0], "short, but whole", "高は前年より一割増",
	} {
		if got := found(&x, "Context: {'text': '"+copied+"'} Question?"); len(got) != 1 || got[0] != copied {
			t.Errorf("found %q, want %q", got, copied)
		}
	}
	if got := found(&x, "Sales rose by 12%, short but sweet."); got != nil {
		t.Errorf("found %q", got)
	}
}

func TestAnyLongPassageIsFound(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a-z]{1,6}`), 12, 60).Draw(t, "words")
		x := passage.Index{Stride: rapid.IntRange(1, 4).Draw(t, "stride")}
		x.Add(strings.Join(words, " "))
		start := rapid.IntRange(0, len(words)-11).Draw(t, "start")
		if text := "0 " + strings.Join(words[start:start+11], ", ") + " 1"; len(x.Find(text)) != 1 {
			t.Fatalf("found %q in %q", found(&x, text), text)
		}
	})
}
