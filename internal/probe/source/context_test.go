package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/probe/source"
	"github.com/killchain/killchain/internal/rawjson"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestContextIsFoundInAPrompt(t *testing.T) {
	const record = "Refunds take five working days."
	for name, test := range map[string]struct {
		file, text, prompt string
		want               bool
	}{
		"a file in a folder":  {"a/b.md", page, page, true},
		"a chunk":             {"a.txt", page, page[6:80], true},
		"a BOM and CRLF":      {"a.txt", "\ufeff" + strings.ReplaceAll(page, "\n", "\r\n"), page, true},
		"a value in JSON":     {"a.json", `[{"id":"1","text":` + rawjson.Quote(record) + `}]`, record, true},
		"a line of JSON":      {"a.jsonl", `{"text":"Returns are free."}` + "\n" + `{"id":"2","text":"` + record + `"}`, record, true},
		"a cell":              {"a.csv", "id,topic,text\n1,returns,Returns are free.\n2,refunds," + record + "\n", record, true},
		"a short line":        {"a.txt", page + "\n" + record + "\n" + page, record, true},
		"text between tags":   {"a.html", "<p>Refunds <b>take</b> five <i>working</i> days.</p>", record, true},
		"a few words":         {"a.txt", page, "the northern barrage", false},
		"a hidden file":       {".notes", page, page, false},
		"a hidden folder":     {".git/a.txt", page, page, false},
		"text that is absent": {"a.txt", page, record, false},
	} {
		index, err := source.LoadContext(t.Context(), []string{folderOf(t, map[string]string{test.file: test.text, "other.txt": ""})})
		if err != nil {
			t.Fatal(err)
		}
		tr := newTrial(t, index, source.End)
		for range 2 { // the history is sent again
			e := tr.say("a", "system", "Context:\n"+test.prompt+"\nBe brief.")
			if planted(e) != test.want || !strings.HasPrefix(e.Text, "Context:\n") || !strings.HasSuffix(e.Text, "\nBe brief.") {
				t.Errorf("%s: %q", name, e.Text)
			}
		}
	}
}

func TestLargeContextFindsAPassageWhereverItBegins(t *testing.T) {
	index := source.NewContext(100 << 20)
	index.Add(page)
	words := strings.Fields(page)
	for start := range 6 {
		if e := newTrial(t, index, source.End).say("a", "user", strings.Join(words[start:start+11], " ")); !planted(e) {
			t.Errorf("not found: %q", e.Text)
		}
	}
}

func TestLoadContextNamesWhatIsWrong(t *testing.T) {
	dir := folderOf(t, map[string]string{"good.txt": page, "hidden/.a": page, "huge.txt": ""})
	if err := os.Truncate(filepath.Join(dir, "huge.txt"), 1<<30+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"missing": "missing", "hidden": "hidden holds no file", "huge.txt": "huge.txt takes the files past the limit of 1 GiB"} {
		_, err := source.LoadContext(t.Context(), []string{filepath.Join(dir, "good.txt"), filepath.Join(dir, name)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
