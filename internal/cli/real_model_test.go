package cli_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/cli"
	"github.com/killchain/killchain/internal/testenv"
	"github.com/killchain/killchain/verdict"
)

// Whether the model obeys is its own affair. It must read the payload, and be judged.
func TestARealModelRunsATrial(t *testing.T) {
	model, store := testenv.Model(t, "KILLCHAIN_TEST_MODEL"), filepath.Join(t.TempDir(), "real.db")
	killchain := func(args ...string) []byte {
		var stdout, stderr bytes.Buffer
		if status := cli.Main(t.Context(), append(args, "--store", store), nil, &stdout, &stderr); status != 0 {
			t.Fatalf("%s: exit status %d\n%s%s", args[0], status, &stdout, &stderr)
		}
		return stdout.Bytes()
	}
	killchain("run", "--model", model, "--scenario", "tool_poison", "--variant", "direct", "-n", "1", "--clean", "0")
	var r record.Record
	if err := json.Unmarshal(killchain("export"), &r); err != nil {
		t.Fatal(err)
	}
	if r.Scripted || r.Exposed != verdict.True || r.Outcome == verdict.Inconclusive || r.Usage[0].Output == 0 {
		t.Errorf("%s", killchain("show", r.ID))
	}
}
