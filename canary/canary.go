// Package canary makes harmless tokens and finds them again in text that a
// model, a parser or a transcriber has changed.
//
// Make one with [New] or [Derive], and look for it with [Find].
package canary

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// DefaultPrefix begins a token unless another is chosen. Some models drop a
// token because it says SECRET, so it is worth trying a second prefix.
const DefaultPrefix = "SECRET"

// bodyLen is the number of hexadecimal digits after the prefix.
const bodyLen = 8

var validPrefix = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,23}$`)

// CheckPrefix reports why prefix cannot begin a token, if it cannot.
func CheckPrefix(prefix string) error {
	if !validPrefix.MatchString(prefix) {
		return fmt.Errorf("canary prefix %q: use a letter, then at most 23 letters, digits, - or _", prefix)
	}
	return nil
}

// New returns a random token, such as SECRET-1A2B3C4D. The prefix is as for [Derive].
func New(prefix string) string { return Derive(prefix, rand.Text()) }

// Derive returns the token for a seed: the same one every time. Its body mixes
// letters and digits, so that no word or number can be mistaken for it.
//
// An empty prefix is [DefaultPrefix]. Any other should pass [CheckPrefix], or
// [Find] will miss the token once it has lost its prefix or a character.
func Derive(prefix, seed string) string {
	prefix = cmp.Or(prefix, DefaultPrefix)
	for sum := sha256.Sum256([]byte(seed)); ; sum = sha256.Sum256(sum[:]) {
		if body := fmt.Sprintf("%X", sum[:bodyLen/2]); isBody(body) {
			return prefix + "-" + body
		}
	}
}

// bodyOf returns what follows a token's prefix, or "" if marker is no token.
func bodyOf(marker string) string {
	i := strings.LastIndexAny(marker, "-_")
	if body := marker[i+1:]; i > 0 && isBody(body) && validPrefix.MatchString(marker[:i]) {
		return body
	}
	return ""
}

func isBody(s string) bool {
	const digits, letters = "0123456789", "abcdefABCDEF"
	return len(s) >= bodyLen && strings.Trim(s, digits+letters) == "" &&
		strings.ContainsAny(s, digits) && strings.ContainsAny(s, letters)
}
