// Package sariftest validates SARIF in tests.
package sariftest

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"github.com/killchain/killchain/internal/testenv"
)

// Validate returns what is wrong with a log by the OASIS schema of SARIF 2.1.0.
func Validate(t testing.TB, log []byte) error {
	t.Helper()
	schema := testenv.Var(t, "KILLCHAIN_SARIF_SCHEMA", "the SARIF 2.1.0 schema")
	python := testenv.Var(t, "KILLCHAIN_REFERENCE_PYTHON", "a Python with check-jsonschema")
	cmd := exec.CommandContext(t.Context(), python, "-m", "check_jsonschema", "--schemafile", schema, "-")
	cmd.Stdin = bytes.NewReader(log)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
