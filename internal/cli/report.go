package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/report"
	"github.com/killchain/killchain/internal/term"
	"github.com/killchain/killchain/trace"
)

type reportFlags struct {
	selection
	report.Options
	output, figures string
}

func reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write the findings, tables and figures of the stored trials",
		Long: `Report says where injections stopped, how sure that is, and what to change.

As HTML it is one file that works offline, in which every number leads to its
trials. The same numbers come as text, JSON, CSV, Markdown and LaTeX. It can be
made while a run is still writing.

Probed and imported traces may hold real data, so a page embeds only the
evidence around each crossing unless --full-traces is given.`,
		Example: `  killchain report -o report.html
  killchain report --batch nightly --format md
  killchain report --table overall -o overall.tex --figures figures`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write to this `file`, whose extension sets the format")
	flags.StringVar((*string)(&f.Format), "format", "", "the `format`: "+strings.Join(report.Formats(), ", ")+" (default text)")
	flags.StringArrayVar(&f.Tables, "table", nil, "write only the table of this `name`, or all tables (repeatable)")
	flags.StringVar(&f.figures, "figures", "", "also write each figure as an SVG file in this `folder`")
	flags.BoolVar(&f.FullTraces, "full-traces", false, "embed probed and imported traces whole in HTML")
	return cmd
}

var reportExtensions = map[string]report.Format{
	".txt": report.Text, ".html": report.HTML, ".htm": report.HTML, ".json": report.JSON,
	".csv": report.CSV, ".md": report.Markdown, ".markdown": report.Markdown, ".tex": report.LaTeX,
}

// check settles the format, and refuses flags that would be ignored or do harm.
func (f *reportFlags) check() error {
	if f.output == "-" {
		f.output = ""
	}
	switch {
	case f.Format != "":
		name, err := formatNamed(string(f.Format), report.Formats()...)
		if err != nil {
			return err
		}
		f.Format = report.Format(name)
	case f.output == "":
		f.Format = report.Text
	default:
		if f.Format = reportExtensions[strings.ToLower(filepath.Ext(f.output))]; f.Format == "" {
			return fmt.Errorf("%s: the name does not say which format to write; end it in .html, .json, .csv, .md, .tex or .txt, or give --format", f.output)
		}
	}
	switch {
	case len(f.Tables) > 0 && (f.Format == report.HTML || f.Format == report.JSON):
		return fmt.Errorf("--table is for text, csv, md and latex; %s always has everything", f.Format)
	case f.FullTraces && f.Format != report.HTML:
		return errors.New(`--full-traces is for HTML; "killchain export --events" prints whole traces`)
	case sameFile(f.output, f.location):
		return fmt.Errorf("%s is the store; give -o another file", f.output)
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

func (f *reportFlags) run(cmd *cobra.Command) error {
	if err := f.check(); err != nil {
		return err
	}
	ctx := cmd.Context()
	s, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()

	plans, err := s.Plans(ctx, f.filter)
	if err != nil {
		return err
	}
	rep, err := report.New(s.Records(ctx, f.filter), plans)
	if err != nil {
		return err
	}
	if rep.Trials() == 0 {
		return exit(exitInconclusive, errors.New("no stored trial matches, so there is nothing to report"))
	}
	if err := rep.Examine(func(id string) (*trace.Trial, error) { return s.Get(ctx, id) }); err != nil {
		return err
	}
	if err := f.write(cmd, rep); err != nil || f.figures == "" {
		return err
	}
	return f.writeFigures(cmd, rep)
}

func (f *reportFlags) write(cmd *cobra.Command, rep *report.Report) error {
	if f.output == "" {
		return rep.Write(cmd.OutOrStdout(), f.Options)
	}
	// An earlier report is replaced only once the new one has been made.
	var out bytes.Buffer
	if err := rep.Write(&out, f.Options); err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if f.FullTraces {
		mode = 0o600 // as the store is
	}
	if err := os.WriteFile(f.output, out.Bytes(), mode); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", term.Line(f.output))
	return nil
}

func (f *reportFlags) writeFigures(cmd *cobra.Command, rep *report.Report) error {
	if err := os.MkdirAll(f.figures, 0o777); err != nil {
		return err
	}
	for _, figure := range rep.Figures() {
		path := filepath.Join(f.figures, figure.ID+".svg")
		if err := os.WriteFile(path, figure.SVG(), 0o666); err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", term.Line(path))
	}
	return nil
}
