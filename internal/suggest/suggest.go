// Package suggest words the error for a name that does not exist.
package suggest

import (
	"fmt"
	"strings"
)

// Unknown returns an error saying that name is no valid kind ("scenario",
// "key"), with the nearest valid name and the full list.
func Unknown(kind, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", kind, name)
	}
	list := strings.Join(valid, ", ")
	if near := Nearest(name, valid); near != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)", kind, name, near, list)
	}
	return fmt.Errorf("unknown %s %q (valid: %s)", kind, name, list)
}

// Nearest returns the valid name closest to name, or "" if none is close.
func Nearest(name string, valid []string) string {
	name = strings.ToLower(name)
	best, least := "", len(name)/2+1
	for _, v := range valid {
		d := Distance(name, strings.ToLower(v))
		if len(name) > 2 && strings.HasPrefix(v, name) {
			d = min(d, 1)
		}
		if d < least {
			best, least = v, d
		}
	}
	return best
}

// Distance returns Levenshtein's distance between a and b, over bytes.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
