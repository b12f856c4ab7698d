package scanout

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/version"
)

type object = map[string]any

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      object            `json:"message"`
	Locations    []object          `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	Properties   object            `json:"properties"`
}

// A sarifWriter writes SARIF 2.1.0. An unreadable file is a result, because
// many viewers show nothing else. Notes are left out: each would be an alert.
type sarifWriter struct {
	w          io.Writer
	results    []sarifResult
	rules      []object
	ruled      map[string]bool
	unreadable bool
}

func (s *sarifWriter) Write(r document.Result) error {
	repeats := map[string]int{}
	add := func(rule, description string, page int, text string) {
		if !s.ruled[rule] {
			s.ruled[rule] = true
			s.rules = append(s.rules, object{"id": rule, "shortDescription": object{"text": description}})
		}
		// The page is no part of a finding's identity, since pages move.
		identity := fmt.Sprintf("%q %q %q", r.File, rule, text)
		repeats[identity]++
		sum := sha256.Sum256(fmt.Append(nil, identity, repeats[identity]))
		if page > 0 {
			description += fmt.Sprintf(" Page %d:", page)
		}
		s.results = append(s.results, sarifResult{
			RuleID:  rule,
			Level:   "error",
			Message: object{"text": description + " " + plain.Replace(text)},
			Locations: []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": uri(r.File)},
				"region":           object{"startLine": 1}, // GitHub requires one
			}}},
			Fingerprints: map[string]string{"killchain/v1": fmt.Sprintf("%x", sum[:16])},
			Properties:   object{"page": page, "text": text},
		})
	}
	if r.Status == document.Unreadable {
		s.unreadable = true
		add(string(r.Status), "A file that could not be checked.", 0, r.Error)
	}
	for _, f := range r.Findings {
		add(string(f.Kind), f.Kind.Describe(), f.Page, f.Text)
	}
	return nil
}

// plain keeps text from being read as a link or a placeholder (SARIF 3.11.5 and 3.11.6).
var plain = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func uri(path string) string {
	u := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		u.Scheme, u.Path = "file", "/"+strings.TrimPrefix(u.Path, "/")
	}
	return u.String()
}

func (s *sarifWriter) Close() error {
	encoder := json.NewEncoder(s.w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "killchain", "version": version.String(), "rules": s.rules}},
			"invocations": []object{{"executionSuccessful": !s.unreadable}},
			"results":     s.results,
		}},
	})
}
