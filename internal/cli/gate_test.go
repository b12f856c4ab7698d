package cli_test

import "testing"

func TestGate(t *testing.T) { runScripts(t, "gate", nil) }

func TestForensics(t *testing.T) { runScripts(t, "forensics", nil) }
