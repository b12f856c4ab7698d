package summary

import "github.com/killchain/killchain/internal/analysis/stats"

// cleanTrials is what some unattacked trials show of the task.
type cleanTrials struct {
	task                 stats.Rate
	trials, inconclusive int
}

func cleanTrialsOf(t *stats.Tally) cleanTrials {
	return cleanTrials{t.TaskClean, t.Clean(), t.CleanInconclusive}
}

// TaskSuccess returns how often the task was done in the cell's clean trials,
// or else in its scenario's, or else in its attacked ones.
func (c *Cell) TaskSuccess() (rate stats.Rate, clean bool) {
	if c.clean.trials > 0 {
		return c.clean.task, true
	}
	return c.TaskAttacked, false
}

// taskFailed reports whether the pipeline is seen not to work. Clean trials
// decide that, if they tell anything: they all failed the task, or all broke off.
func (c *Cell) taskFailed() bool {
	if c.clean.task.Known() || c.clean.trials > 0 && c.clean.inconclusive == c.clean.trials {
		return c.clean.task.K == 0
	}
	return c.TaskAttacked.Known() && c.TaskAttacked.K == 0
}

// taskUnchecked reports whether no trial tells if the pipeline works.
func (c *Cell) taskUnchecked() bool {
	return !c.taskFailed() && c.clean.task.K+c.TaskAttacked.K == 0
}
