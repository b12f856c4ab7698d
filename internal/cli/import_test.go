package cli_test

import "testing"

func TestImport(t *testing.T) { runScripts(t, "import", nil) }
