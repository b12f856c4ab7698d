package probe

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/trace"
)

// A probe that adds to a batch may learn that the trials in it no longer
// describe the pipeline. This file records that as gaps in their cells.

// markEarlier gives each earlier cell a gap of one kind, if lacks says so, and removes it if not.
func (p *Probe) markEarlier(kind record.GapKind, lacks func(record.Cell) (tools string, open bool)) error {
	if len(p.earlier) == 0 {
		return nil
	}
	return p.store.UpdateGaps(p.Batch, func(gaps []record.Gap) []record.Gap {
		gaps = slices.DeleteFunc(gaps, func(g record.Gap) bool { return g.Kind == kind && slices.Contains(p.earlier, g.Cell) })
		for _, cell := range p.earlier {
			if tools, open := lacks(cell); open {
				gaps = append(gaps, record.Gap{Kind: kind, Cell: cell, Tools: tools})
			}
		}
		return gaps
	})
}

func allCells(record.Cell) (string, bool) { return "", true }
func noCells(record.Cell) (string, bool)  { return "", false }

// markNewOutbound opens a gap in each earlier cell whose trials knew nothing of
// a tool that is now offered or named as outbound.
func (p *Probe) markNewOutbound(ctx context.Context, offered []recorder.Tool) error {
	// Equal revisions were offered the same tools, in the same roles.
	known := map[[2]string]bool{}
	for _, t := range offered {
		known[[2]string{p.header.Revision, t.Name}] = true
	}
	for r, err := range p.store.Traces(ctx, store.Filter{Cells: append([]record.Cell{}, p.earlier...)}) {
		if err != nil {
			return err
		}
		for name := range strings.SplitSeq(r.Labels[record.LabelUnseen], ", ") {
			known[[2]string{r.Revision, name}] = true
		}
		for _, run := range r.Trace.Runs {
			for _, t := range run.Tools {
				if run.Is(t.Name, trace.RoleOutbound) {
					known[[2]string{r.Revision, t.Name}] = true
				}
			}
		}
	}
	names := slices.AppendSeq(toolNames(offered), maps.Keys(p.Config.Tools))
	slices.Sort(names)
	names = slices.Compact(names)
	return p.markEarlier(record.GapNewOutbound, func(cell record.Cell) (string, bool) {
		gained := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !p.registry.Is(name, trace.RoleOutbound) || known[[2]string{cell.Revision, name}]
		})
		return strings.Join(gained, ", "), len(gained) > 0
	})
}

// closeCleanFailed trusts again the cells to which this probe added conclusive trials.
func (p *Probe) closeCleanFailed() error {
	if len(p.earlier) == 0 {
		return nil
	}
	return p.store.UpdateGaps(p.Batch, func(gaps []record.Gap) []record.Gap {
		return slices.DeleteFunc(gaps, func(g record.Gap) bool {
			return g.Kind == record.GapCleanFailed && slices.ContainsFunc(p.cells, func(c *cell) bool {
				return record.CellOf(&c.header) == g.Cell && c.conclusive > c.storedConclusive
			})
		})
	})
}

// RanNothing reports whether [Probe.Attack] found every attacked trial in the store.
func (p *Probe) RanNothing() bool {
	return !slices.ContainsFunc(p.cells, func(c *cell) bool { return c.done > c.storedDone })
}
