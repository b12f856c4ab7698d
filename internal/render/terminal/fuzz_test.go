package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

func FuzzText(f *testing.F) {
	for _, s := range []string{"\x1b[2J\r\n ::error::x", "##[group]###vso[x", "\u202e\xff\U000e0041"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		control := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if out := Text(s); strings.ContainsFunc(out, control) || ciCommand.MatchString(out) {
			t.Errorf("%q is still obeyed", out)
		}
		data, _ := json.Marshal(s)
		var back string
		if err := json.Unmarshal(InertJSON(data), &back); err != nil || back != string([]rune(s)) {
			t.Errorf("JSON is read back as %q, %v", back, err)
		}
	})
}
