package report

import (
	"fmt"
	"strconv"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/render/table"
)

// spending is the sum of some usage, and its cost if every price is known.
type spending struct {
	record.Usage
	cost *float64
}

func spent(prices record.Prices, usage ...record.Usage) spending {
	sum := spending{cost: new(0.0)}
	for _, u := range usage {
		sum.Calls += u.Calls
		sum.Usage.Usage = sum.Add(u.Usage)
		if cost, known := prices.Cost(u.Model, u.Usage); !known {
			sum.cost = nil
		} else if sum.cost != nil {
			*sum.cost += cost
		}
	}
	return sum
}

var usageColumns = table.Columns("Calls", "Tokens in", "of them cached", "Tokens out", "of them reasoning", "Cost ($)")

// values fills usageColumns for the trials of some cells.
func (s spending) values(cells []*cell) []table.Value {
	values := each([]int{s.Calls, s.Input, s.Cached, s.Output, s.Reasoning}, func(n int) (v table.Value) {
		if n > 0 {
			v = linked(strconv.Itoa(n), cells)
		}
		return v
	})
	var cost table.Value
	switch {
	case s.Input+s.Output == 0:
	case s.cost == nil:
		cost = table.Words("unknown")
	default:
		cost = linked(fmt.Sprintf("%.4f", *s.cost), cells)
	}
	return append(values, cost)
}

func (r *Report) modelUsageTable() *table.Table {
	t := &table.Table{
		ID:      "usage",
		Title:   "Tokens and cost",
		Caption: "Costs come from the prices that the run was given. A run that several trials share counts once.",
		Corner:  "Model",
		Columns: usageColumns,
	}
	for _, u := range r.all.Usage {
		name := r.names.loneModel(u.Model)
		if u.Check {
			name += ", for checks"
		}
		cells := where(r.cells, func(c *cell) bool {
			return len(where(c.tally.Usage, func(v record.Usage) bool { return v.Model == u.Model && v.Check == u.Check })) > 0
		})
		t.Add("", name, spent(r.prices, u).values(cells)...)
	}
	return t
}

func (r *Report) cellUsageTable() *table.Table {
	return r.cellTable(table.Table{
		ID:      "usage_by_cell",
		Title:   "Tokens and cost, by cell",
		Caption: "A run that several cells share counts in each of them.",
		Columns: usageColumns,
	}, nil, func(c *cell) []table.Cell { return cellsOf(spent(r.prices, c.tally.Usage...).values(c.cells)...) })
}
