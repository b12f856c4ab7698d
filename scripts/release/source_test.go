package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/killchain/killchain/internal/testenv"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func TestTheManualBringsWhatItLinksTo(t *testing.T) {
	source := tree(map[string]string{
		"LICENSE": "", "scripts/models/a.py": "", "scripts/local-model": "#!/bin/sh", "examples/a.yaml": "",
		"README.md":      "[a](docs/a.md#part) [web](https://example.com/a) [here](#part)",
		"docs/a.md":      "[package](../trace) [example](../trace/example_test.go) [back](../README.md)",
		"trace/trace.go": "", "trace/example_test.go": "", "trace/trace_test.go": "", "trace/testdata/a": "",
		"tracer/a.go": "",
	})
	names := slices.Collect(maps.Keys(source))
	var got []string
	for _, f := range must(manual(source, names))(t) {
		got = append(got, f.name)
		if f.executable != (f.name == "scripts/local-model") {
			t.Errorf("%s: executable is %v", f.name, f.executable)
		}
	}
	slices.Sort(got)
	want := strings.Fields(`LICENSE README.md docs/a.md examples/a.yaml scripts/local-model scripts/models/a.py
		trace/example_test.go trace/trace.go`)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}

	source["docs/a.md"].Data = []byte("[gone](b.md)")
	_, err := manual(source, names)
	wantError(t, err, "docs/a.md needs docs/b.md")
}

func TestSourceWithoutGit(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, tree(map[string]string{
		"examples/a.py": "", "examples/.env": "", "examples/killchain.db-wal": "", "examples/node_modules/a.js": "",
	})); err != nil {
		t.Fatal(err)
	}
	if got := sourceFiles(root); !slices.Equal(got, []string{"examples/a.py"}) {
		t.Errorf("the files are %q", got)
	}
	if got := describe(root); got != "devel" {
		t.Errorf("the version is %s", got)
	}
}

func TestSourceInAClone(t *testing.T) {
	program, root := testenv.Program(t, "git"), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	do := func(args ...string) string {
		args = append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)
		return strings.TrimSpace(must(output(root, nil, program, args...))(t))
	}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantVersion := func(want string) {
		t.Helper()
		if got := describe(root); got != want {
			t.Errorf("the version is %s, want %s", got, want)
		}
	}
	write("é.md", "")
	do("init")
	do("add", ".")
	do("commit", "-m", "First")
	write("key.txt", "")
	if got := sourceFiles(root); !slices.Equal(got, []string{"é.md"}) {
		t.Errorf("the files are %q", got)
	}
	wantVersion("devel-" + do("rev-parse", "--short=12", "HEAD"))
	do("tag", "v1.2.3")
	wantVersion("v1.2.3")
	write("é.md", "changed")
	wantVersion("v1.2.3-dirty")
}
