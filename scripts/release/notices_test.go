package main

import (
	"strings"
	"testing"
)

const (
	mit = "Copyright the authors\r\n\r\nPermission is hereby granted,\r\nfree of charge, to any person"
	gpl = "// You can redistribute it under the terms of the\n// GNU General Public License.\n"
)

// module compiles the Go files among files, and embeds the WebAssembly.
func module(name string, files map[string]string) component {
	c := component{name: name, version: "v1.0.0", files: tree(files)}
	for name := range files {
		switch {
		case strings.HasSuffix(name, ".go"):
			c.sources = append(c.sources, name)
		case strings.HasSuffix(name, ".wasm"):
			c.embedded = append(c.embedded, name)
		}
	}
	return c
}

func TestNoticesHoldEveryText(t *testing.T) {
	const ported = "// Copyright a porter\n//\n// Permission to use this is granted.\npackage a\n"
	got := string(must(noticesFile(linux, []component{
		module("example.com/a", map[string]string{
			"License.md": mit, "NOTICE.txt": "text 1", "PATENTS": "text 2", "deep/er/COPYING": "text 3",
			"THIRD_PARTY_NOTICES.md": "text 4", "LICENSES/Zlib.txt": "text 5",
			"a.go": ported, "b.go": ported + "\n// left out\nconst s = `Permission to use: left out`",
			"notice_response.go": "package left // left out", "testdata/COPYING": gpl + "left out",
		}),
		module("example.com/b", map[string]string{
			"LICENSE": "Mozilla Public License Version 2.0\nmeans either the GNU General Public License, Version 2.0",
		}),
	}))(t).data)
	for _, want := range []string{
		"example.com/a v1.0.0 (MIT)", "example.com/b v1.0.0 (MPL-2.0)", mit,
		"text 1", "text 2", "text 3", "text 4", "text 5", "Copyright a porter",
		"under the MPL-2.0: go mod download -json example.com/b@v1.0.0",
	} {
		if n := strings.Count(got, want); n != 1 {
			t.Errorf("%q is there %d times", want, n)
		}
	}
	if strings.Contains(got, "left out") {
		t.Errorf("there is more than notices in\n%s", got)
	}
}

func TestWhatCannotShip(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"README.md": mit}, "no licence file"},
		{map[string]string{"NOTICE": mit, "sub/LICENSE": mit, "license.go": ""}, "no licence file"},
		{map[string]string{"LICENSE": ""}, "LICENSE is no known licence"},
		{map[string]string{"LICENSE": mit, "COPYING": "All rights reserved."}, "COPYING is no known licence"},
		{map[string]string{"LICENSE": "GNU AFFERO GENERAL\nPUBLIC LICENSE"}, "cannot ship under MIT"},
		{map[string]string{"LICENSE": mit + "\nCommons Clause"}, "cannot ship under MIT"},
		{map[string]string{"LICENSE": mit, "sub/COPYING": gpl}, "sub/COPYING says"},
		{map[string]string{"LICENSE": mit, "a.go": gpl}, "a comment in a.go says"},
		{map[string]string{"LICENSE": mit, "a.wasm": ""}, "it embeds a.wasm"},
	} {
		_, err := noticesFile(linux, []component{module("example.com/a", c.files), module("example.com/b", c.files)})
		wantError(t, err, "example.com/a v1.0.0: ", "example.com/b v1.0.0: ", c.want)
	}
}

func TestAnotherPDFiumNeedsItsNoticesChecked(t *testing.T) {
	_, err := noticesFile(linux, []component{module("github.com/klippa-app/go-pdfium", map[string]string{
		"LICENSE": mit, "internal/pdfium_wasm/pdfium.wasm": "another build",
	})})
	wantError(t, err, "pdfium.wasm has changed")
}

// A new dependency that cannot ship fails here, and not on the day of a release.
func TestTheProgramCanShip(t *testing.T) {
	got := string(must(noticesFile(host, must(linked("../..", host))(t)))(t).data)
	for _, want := range []string{
		"  Go go1.", "---- PATENTS ----", "---- a comment in src/math/", "---- LICENSE-SQLITE ----",
		"---- zstd/internal/xxhash/LICENSE.txt ----", "The PDFium Authors", "The FreeType Project LICENSE",
		"under the MPL-2.0: go mod download -json github.com/riverqueue/river@",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	for _, unlinked := range []string{"killchain/killchain", "chromedp", "src/cmd/"} {
		if strings.Contains(got, unlinked) {
			t.Errorf("the notices name %s", unlinked)
		}
	}
}
