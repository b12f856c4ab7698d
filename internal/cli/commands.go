package cli

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		// Measure.
		runCommand(),
		probeCommand(),
		workerCommand(),

		// Bring in.
		scanCommand(),
		importCommand(),

		// Judge.
		gateCommand(),
		compareCommand(),

		// Look.
		showCommand(),
		reportCommand(),
		forensicsCommand(),
		exportCommand(),

		// Set up.
		listCommand(),
		initCommand(),
	}
}
