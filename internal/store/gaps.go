package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/trace"
)

// gapCell names the row of the cells table whose plan holds a batch's gaps. The
// row exists only while there are some. A release that knows nothing of gaps
// takes it for a cell without trials, on which its gate does not pass either.
func gapCell(batch string) record.Cell {
	return record.Cell{Source: trace.SourceImport, Batch: batch, Scenario: "(missing trials)"}
}

// UpdateGaps replaces the gaps of a batch with what change makes of them, in
// one transaction. It may call change more than once.
func (s *Store) UpdateGaps(batch string, change func([]record.Gap) []record.Gap) error {
	cell := gapCell(batch)
	_, hash := cellKey(cell)
	return s.write(func(tx *transaction) error {
		var (
			data []byte
			plan record.Plan
		)
		err := tx.scan(`SELECT plan FROM cells WHERE hash = $1`, []any{hash}, &data)
		if err == nil {
			err = json.Unmarshal(data, &plan)
		}
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		var gaps []record.Gap
		seen := map[record.Gap]bool{}
		for _, gap := range change(plan.Gaps) {
			if !seen[gap] {
				seen[gap], gaps = true, append(gaps, gap)
			}
		}
		if gaps == nil {
			delete(tx.cells, cell)
			return tx.exec(`DELETE FROM cells WHERE hash = $1`, hash)
		}
		return tx.setPlan(record.Plan{Cell: cell, Gaps: gaps})
	})
}

// spreadGaps gives each cell the gaps that bear on it. The row that held them
// stays only if its batch has no other cell to show them.
func spreadGaps(rows []storedCell) []storedCell {
	isHolder := func(c storedCell) bool { return c.Cell == gapCell(c.Cell.Batch) }
	holders, shown := map[string]storedCell{}, map[string]bool{}
	for _, c := range rows {
		if isHolder(c) {
			holders[c.Cell.Batch] = c
		}
	}
	for i, c := range rows {
		holder, ok := holders[c.Cell.Batch]
		if !ok || isHolder(c) {
			continue
		}
		shown[c.Cell.Batch] = true
		rows[i].Gaps = slices.DeleteFunc(slices.Clone(holder.Gaps), func(g record.Gap) bool {
			return g.Cell != record.Cell{} && g.Cell != c.Cell
		})
		if holder.Updated.After(c.Updated) {
			rows[i].Updated = holder.Updated
		}
	}
	return slices.DeleteFunc(rows, func(c storedCell) bool { return isHolder(c) && shown[c.Cell.Batch] })
}
