package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/model/provider"
	"github.com/killchain/killchain/internal/render/progress"
	"github.com/killchain/killchain/internal/run/experiment"
	"github.com/killchain/killchain/internal/run/queue"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/internal/words"
)

func workerCommand() *cobra.Command {
	var job workerJob
	cmd := &cobra.Command{
		Use:   "worker --store postgres://… [--model M]...",
		Short: "Carry out the trials that run puts on a shared queue",
		Long: `Worker takes trials from a PostgreSQL store and carries them out with its own
keys, until it is interrupted. Start as many as you like, on any machines.

It takes only the trials that it can serve: those whose models are all among
its --model flags, and whose commands and other servers (an extractor, a
guardrail, a transcriber) are all among its --allow flags. Nothing in the
database can make it call or run anything else. The controls need no flag.`,
		Example: `  killchain worker --store postgres://db.example.org/killchain --model openai/gpt-6-luna --concurrency 32
  killchain worker --store postgres://db.example.org/killchain --model ollama/qwen3 --allow 'pdftotext {} -'`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return job.run(cmd.Context(), progress.New(cmd.ErrOrStderr()).Note)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.where.location, "store", "", "the postgres:// `URL` of the store")
	flags.StringArrayVar(&job.offers.Models, "model", nil, "a `model` to serve, as an agent or a guard (repeatable)")
	flags.StringArrayVar(&job.offers.Externals, "allow", nil, "a `command` to run or a server to call, as the experiment names it (repeatable)")
	flags.IntVar(&job.concurrency, "concurrency", experiment.DefaultConcurrency, "the most `calls` in flight to one provider")
	flags.DurationVar(&job.options.Timeout, "timeout", provider.DefaultTimeout, "the longest `time` to wait for one reply")
	flags.BoolVar(&job.noPreflight, "no-preflight", false, "skip the one tool call that tries each model first")
	return cmd
}

type workerJob struct {
	where       storeFlag
	offers      experiment.Needs
	options     provider.Options
	concurrency int
	noPreflight bool
}

func (j *workerJob) run(ctx context.Context, note func(string)) (err error) {
	if !store.IsPostgres(j.where.location) {
		return errors.New("workers share a PostgreSQL database; name it with --store postgres://USER@HOST/DATABASE")
	}
	if j.concurrency < 1 || j.concurrency > experiment.MaxConcurrency {
		return fmt.Errorf("--concurrency: want a number from 1 to %d, not %d", experiment.MaxConcurrency, j.concurrency)
	}
	for i, name := range j.offers.Models {
		if j.offers.Models[i], err = experiment.ParseModel(name); err != nil {
			return fmt.Errorf("--model: %w", err)
		}
	}
	models := experiment.NewModels(j.options, j.concurrency, note)
	if err := models.Check(j.offers.Models); err != nil {
		return err
	}
	s, err := j.where.create(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if !j.noPreflight {
		if err := models.PreflightAgents(ctx, j.offers.Models); err != nil {
			return fmt.Errorf("preflight: %w\n--no-preflight skips this check, as for a guard model that needs no tools", err)
		}
	}

	note(fmt.Sprintf("Serving %s for %s.", strings.Join(append(j.offers.Models, "the controls"), ", "), s))
	trials, err := queue.Work(ctx, s, queue.WorkOptions{
		Executor: experiment.Runner{Store: s, Models: models}, Offers: j.offers, Width: j.concurrency, Note: note,
	})
	if err == nil {
		note("Stopped after " + words.Plural(trials, "trial") + ".")
	}
	return err
}
