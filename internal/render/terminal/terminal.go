// Package terminal makes recorded text safe to print on a terminal or in a CI log.
package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// ciCommand matches what CI runners obey when it appears in a log: GitHub's
// "::name" at the start of a line, and "##[", "##vso[" and "##teamcity[" anywhere.
var ciCommand = regexp.MustCompile(`(?m)^[\s\p{Z}]*::|##(?i:vso|teamcity)?\[`)

// Text returns s with control and invisible characters written as escapes and
// CI commands broken up. Newlines and tabs stay.
func Text(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case ' ' <= r && r <= '~' || r == '\n' || r == '\t' || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			b.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r < 0x10000:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	if !strings.Contains(s, "::") && !strings.Contains(s, "##") {
		return b.String() // the pattern is slow, and could not match
	}
	return ciCommand.ReplaceAllStringFunc(b.String(), func(m string) string {
		return m[:len(m)-1] + `\` + m[len(m)-1:]
	})
}

// Line is [Text] on one line, with each run of white space as one space.
func Line(s string) string { return Text(strings.Join(strings.Fields(s), " ")) }

// Width returns the columns of the terminal behind w, or 0 if there is none
// that obeys escape sequences.
func Width(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || !enableEscapes(f) {
		return 0
	}
	return width
}

// Color reports whether w is a terminal whose user has not set NO_COLOR.
func Color(w io.Writer) bool { return Width(w) > 0 && os.Getenv("NO_COLOR") == "" }
