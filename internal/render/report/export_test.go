package report

import "github.com/killchain/killchain/internal/render/table"

// SummaryTo is [Report.Summary] on a terminal of the test's making.
func (r *Report) SummaryTo(out *table.Text) error { return r.summary(out) }

// PageBudget is about the most bytes that a page has.
const PageBudget = pageBudget
