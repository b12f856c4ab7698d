package cli

import (
	"bufio"
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/render/terminal"
	"github.com/killchain/killchain/internal/store"
)

func exportCommand() *cobra.Command {
	var (
		selected selection
		events   bool
	)
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the stored trials as JSON Lines",
		Long: `Export prints one JSON object for each trial: what was run, and its verdict.
With --events each object also holds the whole trace, which "killchain import"
reads back. Failed attempts that a later one replaced are left out.`,
		Example: `  killchain export | jq -r 'select(.hijacked) | .id'
  killchain export --events --batch nightly > nightly.jsonl`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := selected.open(cmd.Context())
			if err != nil {
				return err
			}
			defer s.Close()

			records := s.Records
			if events {
				records = tracesWithGaps(s)
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for r, err := range records(cmd.Context(), selected.filter) {
				if err == nil {
					err = terminal.WriteJSONLine(out, r)
				}
				if err != nil {
					_ = out.Flush() // the first error is the one to tell
					return err
				}
			}
			return out.Flush()
		},
	}
	selected.register(cmd)
	cmd.Flags().BoolVar(&events, "events", false, "add each trial's whole trace")
	return cmd
}

// tracesWithGaps attaches each cell's gaps to its first trial, so that an
// import of the export lacks what the store lacks.
func tracesWithGaps(s *store.Store) func(context.Context, store.Filter) iter.Seq2[record.Record, error] {
	return func(ctx context.Context, filter store.Filter) iter.Seq2[record.Record, error] {
		return func(yield func(record.Record, error) bool) {
			plans, err := s.Plans(ctx, filter)
			if err != nil {
				yield(record.Record{}, err)
				return
			}
			gaps := map[record.Cell][]record.Gap{}
			for _, plan := range plans {
				gaps[plan.Cell] = plan.Gaps
			}
			for r, err := range s.Traces(ctx, filter) {
				if cell := record.CellOf(&r.Header); err == nil && len(gaps[cell]) > 0 {
					record.AttachGaps(r.Trace, gaps[cell])
					delete(gaps, cell)
				}
				if !yield(r, err) {
					return
				}
			}
		}
	}
}
