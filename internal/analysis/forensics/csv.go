package forensics

import (
	"encoding/csv"
	"io"
	"maps"
	"strconv"

	"github.com/killchain/killchain/internal/render/table"
)

// WriteCSV writes one row of features for each example, with the fold in which
// the classifier tests it. A trial beyond maxExamples has none.
func WriteCSV(w io.Writer, examples []*Example) error {
	fold := map[*Example]string{}
	for _, population := range partition(examples, func(x *Example) Population { return x.Population }) {
		maps.Copy(fold, stratify(population[:min(len(population), maxExamples)]))
	}
	out := csv.NewWriter(w)
	// A failed write is remembered, and reported by Error.
	_ = out.Write(append([]string{"id", "scenario", "models", "scripted", "inferred", "fold", "compromised"}, featureNames[:]...))
	for _, x := range examples {
		bit := func(b bool) string { return strconv.Itoa(one(b)) }
		row := []string{table.Field(x.ID), table.Field(x.Scenario), table.Field(x.Models), bit(x.Scripted), bit(x.Inferred), fold[x], bit(x.Compromised)}
		for _, f := range x.Features {
			row = append(row, strconv.FormatFloat(f, 'g', -1, 64))
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}
