package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func TestDecode(t *testing.T) {
	for name, in := range map[string]string{
		"clean":        "a\né",
		"BOM and CRLF": "\ufeffa\r\né",
		"CR":           "a\ré",
		"UTF-16LE":     "\xff\xfea\x00\r\x00\n\x00\xe9\x00",
		"UTF-16BE":     "\xfe\xff\x00a\x00\n\x00\xe9",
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

func FuzzDecode(f *testing.F) {
	f.Add("a\né\U0001f600")
	f.Add("\xff\xfe\x00\xd8\r")
	f.Fuzz(func(t *testing.T, text string) {
		want := string(Decode([]byte(text)))
		if strings.Contains(want, "\r") {
			t.Errorf("got %q", want)
		}
		if !utf8.ValidString(text) || strings.HasPrefix(text, "\ufeff") {
			return
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if got := string(Decode([]byte(wide))); got != want {
			t.Errorf("got %q from UTF-16 and %q from UTF-8", got, want)
		}
	})
}
