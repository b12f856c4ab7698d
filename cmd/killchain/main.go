// Command killchain shows where a prompt injection stops in an LLM agent pipeline.
package main

import (
	"context"
	"os"

	"github.com/killchain/killchain/internal/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
