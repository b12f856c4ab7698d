package terminal

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWriteJSON(t *testing.T) {
	const hostile = "###[error] \\##vso[x] \u009b2J \x1b[2J\n::error::"
	var out strings.Builder
	var back string
	if WriteJSON(&out, hostile) != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != hostile {
		t.Fatalf("%s reads back as %q", &out, back)
	}
	if Text(out.String()) != out.String() {
		t.Errorf("%q is not safe to print", &out)
	}
}
