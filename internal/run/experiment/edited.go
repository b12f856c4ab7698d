package experiment

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/run/lab"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/internal/words"
)

// EditWarnings names each file in the cells' commands that is newer than a
// stored trial. A trial's ID covers a command's words, but not what it runs.
func EditWarnings(ctx context.Context, s *store.Store, externals map[record.Cell][]lab.External) ([]string, error) {
	files := map[record.Cell]map[string]time.Time{}
	for cell, all := range externals {
		if changed := changeTimes(all); len(changed) > 0 {
			files[cell] = changed
		}
	}
	if s == nil || len(files) == 0 {
		return nil, nil
	}
	older := map[string]int{}
	for r, err := range s.Records(ctx, store.Filter{Cells: slices.Collect(maps.Keys(files))}) {
		if err != nil {
			return nil, err
		}
		for path, changed := range files[record.CellOf(&r.Header)] {
			if changed.After(r.Finished) && !store.Failed(&r) {
				older[path]++
			}
		}
	}
	var warnings []string
	for _, path := range slices.Sorted(maps.Keys(older)) {
		warnings = append(warnings, fmt.Sprintf("Warning: %s has changed since %s ran, whose results are kept. To measure it as it is now, name a new --batch.",
			path, words.Plural(older[path], "stored trial")))
	}
	return warnings, nil
}

// changeTimes returns when each file that the commands name was last written.
func changeTimes(externals []lab.External) map[string]time.Time {
	times := map[string]time.Time{}
	for _, external := range externals {
		for i, path := range external.Command {
			if i == 0 {
				path, _ = exec.LookPath(path) // a missing program is reported elsewhere
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				times[path] = info.ModTime()
			}
		}
	}
	return times
}
