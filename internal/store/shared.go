package store

import (
	"context"

	"github.com/killchain/killchain/trace"
)

// PutShared keeps a first run for the trials that begin with it. A run with
// the same key stays as it is, unless it ended in an error.
func (s *Store) PutShared(key string, run *trace.Run) error {
	packed, err := pack(&trace.Trial{Runs: []trace.Run{*run}})
	if err != nil {
		return s.fail(err)
	}
	return s.write(func(tx *transaction) error {
		return tx.exec(`INSERT INTO shared (id, failed, run) VALUES ($1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET failed = excluded.failed, run = excluded.run WHERE shared.failed`,
			key, run.End == trace.EndError, packed)
	})
}

// Shared returns the first run kept under key, or nil.
func (s *Store) Shared(ctx context.Context, key string) (*trace.Run, error) {
	trials, err := s.trials(ctx, `SELECT run FROM shared WHERE id = $1`, key)
	if err != nil || len(trials) == 0 {
		return nil, s.fail(err)
	}
	return &trials[0].Runs[0], nil
}
