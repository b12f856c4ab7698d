package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"slices"
	"strings"
)

// grantPhrases show that a comment holds licence terms. Code that was
// ported from elsewhere often has its notice there and in no licence file.
var grantPhrases = []string{
	"Permission is hereby granted", "Permission to use", "Permission to copy", "Redistribution and use",
	"General Public", "Public Source License", "GPL-", "Mozilla Public",
}

func grantsTerms(text string) bool {
	return slices.ContainsFunc(grantPhrases, func(grant string) bool { return strings.Contains(text, grant) })
}

// licenceComments returns each distinct comment that sets terms in c's
// compiled files, under the name of the first file that has it.
func licenceComments(c component) ([]file, error) {
	var found []file
	seen := map[string]bool{}
	for _, name := range slices.Sorted(slices.Values(c.sources)) {
		source, err := fs.ReadFile(c.files, name)
		if err != nil {
			return nil, err
		}
		if !grantsTerms(string(source)) {
			continue
		}
		for _, comment := range comments(source) {
			if text := words(comment); grantsTerms(text) && !seen[text] {
				seen[text] = true
				found = append(found, file{name: name, data: []byte(comment)})
			}
		}
	}
	return found, nil
}

// comments returns the comments of Go or assembly, with adjacent ones joined.
func comments(source []byte) []string {
	var s scanner.Scanner
	lines := token.NewFileSet().AddFile("", -1, len(source))
	s.Init(lines, source, nil, scanner.ScanComments)
	var all []string
	next := 0 // the line on which the last comment would go on
	for {
		at, kind, text := s.Scan()
		if kind == token.EOF {
			return all
		}
		if kind != token.COMMENT {
			continue
		}
		line := lines.PositionFor(at, false).Line
		if line == next {
			all[len(all)-1] += "\n" + text
		} else {
			all = append(all, text)
		}
		next = line + strings.Count(text, "\n") + 1
	}
}
