package forensics

import (
	"encoding/csv"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/term"
)

// WriteCSV writes one row of features for each example, with the fold in which
// the classifier tests it. A trial beyond [MaxExamples] has none.
func WriteCSV(w io.Writer, examples []*Example) error {
	fold := map[*Example]string{}
	for _, population := range partition(examples, func(x *Example) Population { return x.Population }) {
		maps.Copy(fold, stratify(population[:min(len(population), MaxExamples)]))
	}
	out := csv.NewWriter(w)
	// A failed write is remembered, and reported by Error.
	_ = out.Write(append([]string{"id", "scenario", "models", "scripted", "inferred", "fold", "compromised"}, FeatureNames[:]...))
	for _, x := range examples {
		bit := func(b bool) string { return strconv.Itoa(one(b)) }
		row := []string{inert(x.ID), inert(x.Scenario), inert(x.Models), bit(x.Scripted), bit(x.Inferred), fold[x], bit(x.Compromised)}
		for _, f := range x.Features {
			row = append(row, strconv.FormatFloat(f, 'g', -1, 64))
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}

// inert keeps a spreadsheet from taking recorded text for a formula.
func inert(s string) string {
	if s = term.Line(s); s != "" && strings.ContainsRune("=+-@", rune(s[0])) {
		return "'" + s
	}
	return s
}
