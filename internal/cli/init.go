package cli

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/render/terminal"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a commented experiment and scenario to start from",
		Long: `Init writes experiment.yaml and scenario.yaml into FOLDER, or into this one.
It never replaces a file.`,
		Args: atMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) == 1 {
				dir = args[0]
			}
			experiment, scenario := filepath.Join(dir, "experiment.yaml"), filepath.Join(dir, "scenario.yaml")
			for _, path := range []string{experiment, scenario} {
				if _, err := os.Lstat(path); err == nil {
					return fmt.Errorf("%s exists; move it, or name another folder", path)
				}
			}
			files, err := fs.Sub(starter, "starter")
			if err != nil {
				return err
			}
			if err := os.CopyFS(dir, files); err != nil {
				// Half a file would stand in the way of the next try.
				_, _ = os.Remove(experiment), os.Remove(scenario)
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), terminal.Text(fmt.Sprintf("Wrote %s and %s. Try:\n  killchain run %[1]s\n", experiment, scenario)))
			return err
		},
	}
}
