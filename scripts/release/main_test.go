package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var (
	linux   = target{"linux", "amd64"}
	windows = target{"windows", "amd64"}
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestTargets(t *testing.T) {
	got := must(parseTargets("Windows/amd64, linux/amd64,windows/amd64"))(t)
	if !slices.Equal(got, []target{windows, linux}) {
		t.Errorf("got %v", got)
	}
}

func TestBadOptionsWriteNothing(t *testing.T) {
	for option, want := range map[string]string{
		"-targets=plan9/386": `"plan9/386" is not one of linux/amd64`,
		"-targets=":          `"" is not one of`,
		"-version=../v1":     "may hold only",
		"-version=v1 -X a=b": "may hold only",
		"linux/amd64":        "name targets with -targets",
	} {
		out := t.TempDir()
		wantError(t, run([]string{"-out", out, option}, io.Discard, io.Discard), want)
		if left := must(os.ReadDir(out))(t); len(left) > 0 {
			t.Errorf("%s left %v", option, left)
		}
	}
}
