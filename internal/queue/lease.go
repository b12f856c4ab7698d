package queue

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
)

// leases are the jobs that a worker holds. River has no heartbeat, so a job's
// attempted_at serves as one: its holder keeps moving it forward. A lease on
// each job, not on the worker, also frees a job whose claim or completion was
// lost on its way.
type leases struct {
	mu   sync.Mutex
	held map[int64]int
}

func (l *leases) hold(job int64) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[job]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.held[job]--; l.held[job] == 0 {
			delete(l.held, job)
		}
	}
}

// renew extends the leases that are held, and puts back on the queue each job
// whose lease has run out. After a restart of the database, holders get one
// lease's time to show themselves.
func (l *leases) renew(ctx context.Context, pool *pgxpool.Pool) (freed int64, err error) {
	l.mu.Lock()
	held := slices.Collect(maps.Keys(l.held))
	l.mu.Unlock()

	_, err = pool.Exec(ctx, `UPDATE river_job SET attempted_at = now() WHERE id IN (
		SELECT id FROM river_job WHERE id = ANY($1) AND state = 'running' FOR UPDATE SKIP LOCKED)`, held)
	if err != nil {
		return 0, err
	}
	tag, err := pool.Exec(ctx, `UPDATE river_job SET
			state = CASE WHEN attempt < max_attempts THEN 'available' ELSE 'discarded' END::river_job_state,
			finalized_at = CASE WHEN attempt >= max_attempts THEN now() END
		WHERE id IN (
			SELECT id FROM river_job
			WHERE state = 'running' AND greatest(attempted_at, pg_postmaster_start_time()) < now() - $1::interval
			FOR UPDATE SKIP LOCKED)`, lease)
	return tag.RowsAffected(), err
}
