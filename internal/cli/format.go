package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/internal/term"
)

// formatNamed returns the output format that value names, in any letter case.
func formatNamed(value string, choices ...string) (string, error) {
	if lower := strings.ToLower(value); slices.Contains(choices, lower) {
		return lower, nil
	}
	return "", suggest.Unknown("format", value, choices)
}

func writeIndented(w io.Writer, v any) error { return term.WriteJSON(w, v) }
