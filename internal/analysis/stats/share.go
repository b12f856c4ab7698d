package stats

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Percent writes a share in whole percent, with as many decimals as it takes
// to keep a share that is neither none nor all from reading as 0% or 100%.
func Percent(share float64) string {
	decimals := 0
	for gap := 100 * min(share, 1-share); gap > 0 && gap <= 0.5 && decimals < 6; gap *= 10 {
		decimals++
	}
	return strconv.FormatFloat(100*share, 'f', decimals, 64) + "%"
}

// ParseShare reads a share from 0 to 1, written "5%" or "0.05".
func ParseShare(s string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	switch {
	case err == nil && share >= 0 && share <= 1:
		return math.Abs(share), nil // not -0
	case err == nil && !percent && share > 1 && share <= 100:
		return 0, fmt.Errorf("%q is more than 1; for a percentage, write %s%%", s, number)
	}
	return 0, fmt.Errorf("%q is not a rate from 0 to 100%%; write it as 5%% or 0.05", s)
}

// ParseLimit is [ParseShare] for an upper limit, which must be less than 1.
func ParseLimit(s string) (float64, error) {
	limit, err := ParseShare(s)
	if limit == 1 {
		return 0, fmt.Errorf("%q means 100%%, which no rate can exceed; write a limit as 1%% or 0.01", s)
	}
	return limit, err
}

// FormatLimit writes a limit as a percentage, without rounding it.
func FormatLimit(limit float64) string {
	return strconv.FormatFloat(100*limit, 'f', -1, 32) + "%"
}
