package cli_test

import "testing"

func TestReport(t *testing.T) { runScripts(t, "report", nil) }
