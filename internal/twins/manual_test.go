package twins

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestManualListsTheApps(t *testing.T) {
	page, err := os.ReadFile("../../docs/twins.md")
	check(t, err)
	var listed, run []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(row[1]))
	}
	for _, a := range apps {
		run = append(run, a.name)
	}
	if !slices.Equal(listed, run) {
		t.Errorf("docs/twins.md lists\n%q\nand the suite runs\n%q", listed, run)
	}
}
