package cli

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		// Measure.

		// Bring in.
		scanCommand(),

		// Judge.

		// Look.
		forensicsCommand(),
		exportCommand(),

		// Set up.
	}
}
