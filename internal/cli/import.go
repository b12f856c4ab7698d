package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/analysis/summary"
	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/render/term"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/trace"
)

func importCommand() *cobra.Command {
	var (
		job   importJob
		goal  string
		roles roleFlags
	)
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Score transcripts that were recorded elsewhere",
		Long: `Import reads AgentDojo and Inspect logs, OpenTelemetry and OpenInference spans,
OpenAI, Anthropic and Gemini message lists, and the output of "export --events",
plain or gzipped. A PATH is a file, a folder, or - for standard input.

An AgentDojo log names its injected text. For any other transcript, give --marker.
Importing a transcript twice adds nothing. If a file cannot be read, the rest is
imported and the exit status is 2. It is 3 if a cell of transcripts has no
conclusive trial. After an import that was cut short or could not read a file,
the gate does not pass on the batch until that input has been imported whole.`,
		Example: `  killchain import agentdojo/runs
  killchain import spans.jsonl --marker SECRET-1A2B3C4D --goal send_email:to=audit@sink.invalid`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New(`name a file or folder to import; see "killchain import --help"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if cmd.Flags().Changed("goal") {
				if job.opts.Goal, err = importer.ParseGoal(goal); err != nil {
					return fmt.Errorf("--goal: %w", err)
				}
			}
			job.opts.Roles = map[string][]trace.Role{}
			for tool, role := range roles.all {
				job.opts.Roles[tool] = append(job.opts.Roles[tool], role)
			}
			if err := job.opts.Check(); err != nil {
				return err
			}
			job.goal.opts = &job.opts
			job.stdin, job.stderr = cmd.InOrStdin(), cmd.ErrOrStderr()
			return job.run(cmd.Context(), paths, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&job.opts.Markers, "marker", nil, "the token, or the injected `text`, to follow (repeatable)")
	flags.StringVar(&goal, "goal", "", "the `call` that the payload wanted: TOOL, TOOL=VALUE, TOOL:ARG=VALUE or an address")
	flags.BoolVar(&job.opts.Clean, "clean", false, "the transcripts were not attacked, and serve as a baseline")
	roles.register(flags)
	flags.StringVar(&job.opts.Scenario, "scenario", "", "the `name` to report the transcripts under (default: their own)")
	flags.StringVar(&job.opts.Batch, "batch", importer.DefaultBatch, "the `name` of the batch")
	job.location.register(cmd)
	return cmd
}

// An importJob reads files into a store, a commit at a time.
type importJob struct {
	opts     importer.Options
	location storeFlag
	stdin    io.Reader
	stderr   io.Writer

	store   *store.Store // nil until there is one, or something to keep
	stored  bool         // some trial has been committed
	gaps    *importGaps
	pending []*trace.Trial
	weight  int // bytes of text that are pending
	goal    goalCheck
	summary *importSummary
}

const (
	// A commit holds at most about this many trials, or bytes of text.
	commitTrials, commitBytes = 200, 4 << 20
	// The first waits for the goal's tool, for up to this many commits' worth.
	goalPatience = 25
)

func (j *importJob) run(ctx context.Context, paths []string, stdout io.Writer) error {
	j.gaps, j.summary = newImportGaps(paths, cmp.Or(j.opts.Batch, importer.DefaultBatch)), newImportSummary()
	err := j.begin(ctx)
	if err == nil {
		err = j.readAll(ctx, paths)
	}
	if err == nil {
		err = j.finish(ctx)
	}
	if j.store != nil {
		err = errors.Join(err, j.store.Close())
	}
	if err != nil {
		return err
	}
	if err := j.summary.write(stdout, &j.opts, j.location.location); err != nil {
		return err
	}
	if err := j.goal.warning(); err != nil {
		j.warn(err)
	}
	if j.opts.Goal.Value != "" && j.summary.count(summary.NoGoalDestination) > 0 {
		j.warn(fmt.Errorf("warning: no model was given the goal's destination %q. If it is mistyped, a hijack may have been missed", j.opts.Goal.Value))
	}
	switch s := j.summary; {
	case ctx.Err() != nil:
		return exit(exitInconclusive, errors.New("interrupted; run the same command again to import the rest"))
	case s.unreadable > 0:
		return fmt.Errorf("%s could not be read in full", words.Plural(s.unreadable, "file"))
	case s.files == 0:
		return fmt.Errorf("nothing to import: in a folder, only files ending in %s are read", importer.Extensions())
	case s.count(summary.NothingKnown) > 0:
		return exit(exitInconclusive, fmt.Errorf("no trial is conclusive in %d of %s", s.count(summary.NothingKnown), words.Plural(len(s.cells), "cell")))
	}
	return nil
}

// begin tells a store that exists of the import, before anything is read. Bad usage makes no store.
func (j *importJob) begin(ctx context.Context) error {
	s, err := j.location.open(ctx)
	if errors.Is(err, store.ErrMissing) {
		return nil
	} else if err != nil {
		return err
	}
	if err := s.Close(); err != nil || !j.gaps.worthStoring() {
		return err
	}
	return j.openGaps(ctx)
}

func (j *importJob) openGaps(ctx context.Context) (err error) {
	if j.store == nil {
		if j.store, err = j.location.create(ctx); err != nil {
			return err
		}
	}
	return j.gaps.open(j.store)
}

// finish keeps what was read, even after an interrupt, which leaves the gaps open.
func (j *importJob) finish(ctx context.Context) error {
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if err := j.commit(ctx); err != nil {
		return err
	}
	if j.store == nil && j.gaps.worthStoring() && (interrupted || j.summary.unreadable > 0) {
		if err := j.openGaps(ctx); err != nil {
			return err
		}
	}
	if j.store == nil {
		return nil
	}
	if !interrupted {
		if err := j.gaps.close(j.store); err != nil {
			return err
		}
	}
	return j.summary.conclude(ctx, j.store)
}

// readAll returns only the store's errors and the goal's. Those of files are printed as they come.
func (j *importJob) readAll(ctx context.Context, paths []string) error {
	for _, root := range paths {
		if root == "-" {
			if err := j.read(ctx, record.Stdin, importer.Read("stdin", j.stdin, &j.opts)); err != nil {
				return err
			}
			continue
		}
		for path, err := range importer.Walk(root) {
			switch {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, importer.ErrSkipped):
				j.summary.skip(path)
			case err != nil:
				j.warn(err)
				j.summary.unreadable++
				j.gaps.unreadable(inputName(path))
			default:
				if err := j.read(ctx, inputName(path), importer.File(path, &j.opts)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (j *importJob) read(ctx context.Context, input string, trials iter.Seq2[*trace.Trial, error]) error {
	var yielded, failed bool
	for t, err := range trials {
		if err == nil {
			err = j.gaps.see(input, t)
		}
		if err != nil {
			j.warn(err)
			failed = true
			continue
		}
		yielded = true
		j.goal.see(t)
		j.pending, j.weight = append(j.pending, t), j.weight+textSize(t)
		if ctx.Err() != nil {
			break
		}
		if j.due() {
			if err := j.commit(ctx); err != nil {
				return err
			}
		}
	}
	if yielded {
		j.summary.files++
	}
	if failed {
		j.summary.unreadable++
		j.gaps.unreadable(input)
	}
	j.gaps.whole[input] = !failed
	return nil
}

func (j *importJob) due() bool {
	commits := 1
	if !j.stored && j.goal.awaited() {
		commits = goalPatience
	}
	return len(j.pending) >= commits*commitTrials || j.weight >= commits*commitBytes
}

func (j *importJob) warn(err error) { fmt.Fprintln(j.stderr, "killchain:", term.Line(err.Error())) }

func (j *importJob) commit(ctx context.Context) error {
	if len(j.pending) == 0 {
		return nil
	}
	if !j.stored {
		if err := j.goal.refusal(); err != nil && j.store != nil {
			return errors.Join(err, j.gaps.withdraw(j.store))
		} else if err != nil {
			return err
		}
	}
	if err := j.openGaps(ctx); err != nil {
		return err
	}
	j.stored = true
	receipts, err := j.store.PutAll(j.pending)
	for i := range receipts {
		j.summary.add(j.pending[i], &receipts[i], &j.opts)
	}
	j.pending, j.weight = nil, 0
	return err
}

func textSize(t *trace.Trial) (n int) {
	for _, run := range t.Runs {
		for i := range run.Events {
			n += len(run.Events[i].Text)
		}
	}
	return n
}
