package queue

// This file has all the SQL on river_job. River does not promise that table's
// layout, so go.mod pins its version. Check each statement before upgrading.

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// renewLeases shows that running jobs still have a worker. River has no
// heartbeat, so attempted_at is moved forward to serve as one.
func renewLeases(ctx context.Context, pool *pgxpool.Pool, ids []int64) error {
	_, err := pool.Exec(ctx, `UPDATE river_job SET attempted_at = now() WHERE id IN (
		SELECT id FROM river_job WHERE id = ANY($1) AND state = 'running' FOR UPDATE SKIP LOCKED)`, ids)
	return err
}

// requeueExpired puts back each job whose lease has run out, and counts them.
// A restart of the database starts every lease anew.
func requeueExpired(ctx context.Context, pool *pgxpool.Pool) (int64, error) {
	tag, err := pool.Exec(ctx, `UPDATE river_job SET
			state = CASE WHEN attempt < max_attempts THEN 'available' ELSE 'discarded' END::river_job_state,
			finalized_at = CASE WHEN attempt >= max_attempts THEN now() END
		WHERE id IN (
			SELECT id FROM river_job
			WHERE state = 'running' AND greatest(attempted_at, pg_postmaster_start_time()) < now() - $1::interval
			FOR UPDATE SKIP LOCKED)`, leaseDuration)
	return tag.RowsAffected(), err
}

// deleteUnlessRunning removes jobs from the queue.
func deleteUnlessRunning(ctx context.Context, pool *pgxpool.Pool, ids []int64) error {
	_, err := pool.Exec(ctx, `DELETE FROM river_job WHERE id = ANY($1) AND state <> 'running'`, ids)
	return err
}

type jobState struct {
	ID      int64
	State   string // River's, or "gone" if the job was deleted
	Output  *jobOutput
	Failure string // the last error
}

// jobStates returns the states of the given jobs, except those that wait for a worker.
func jobStates(ctx context.Context, pool *pgxpool.Pool, ids []int64) ([]jobState, error) {
	rows, _ := pool.Query(ctx, `SELECT id, coalesce(state::text, 'gone'), metadata->'output',
			coalesce(errors[cardinality(errors)]->>'error', 'each worker that took it died')
		FROM unnest($1::bigint[]) AS id LEFT JOIN river_job USING (id) WHERE state IS DISTINCT FROM 'available'`, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[jobState])
}
