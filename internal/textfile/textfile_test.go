package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for name, in := range map[string]string{
		"clean":           "a\né",
		"BOM and CRLF":    "\ufeffa\r\né",
		"CR":              "a\ré",
		"UTF-16LE":        "\xff\xfea\x00\r\x00\n\x00\xe9\x00",
		"UTF-16BE":        "\xfe\xff\x00a\x00\n\x00\xe9",
		"UTF-16, no mark": "a\x00\n\x00\xe9\x00",
	} {
		if got := string(Decode([]byte(in))); got != "a\né" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestReadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.yaml")
	if err := os.WriteFile(path, make([]byte, 1<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), "big.yaml is larger than the limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
