package document

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/child"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/textfile"
	"github.com/killchain/killchain/internal/words"
)

// An Extractor turns a document into text. The zero value uses the format's
// built-in parser, which extracts hidden text too.
type Extractor struct {
	Keep format.Extras // what the built-in parser adds to the text

	// Command, if set, is a program and its arguments. It replaces the built-in
	// parser, runs without a shell, and prints the text. "{}" in an argument
	// stands for the path of the document, which is also on standard input.
	Command []string
	Timeout time.Duration // for Command; [format.DefaultTime] if zero
}

// Text returns the text of doc.
func (e Extractor) Text(ctx context.Context, doc Document) (string, error) {
	if len(e.Command) > 0 {
		return e.runCommand(ctx, doc)
	}
	text, err := doc.Format.Extract(ctx, doc.Data, e.Keep)
	if err != nil {
		return "", fmt.Errorf("reading the %s: %w", doc.Format.Name, err)
	}
	return text, nil
}

func (e Extractor) runCommand(ctx context.Context, doc Document) (string, error) {
	dir, err := os.MkdirTemp("", "killchain-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "document"+doc.Format.Extensions[0])
	if err := os.WriteFile(path, doc.Data, 0o600); err != nil {
		return "", err
	}

	ctx, cancel := format.Limits{Time: e.Timeout}.WithTimeout(ctx)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	cmd := child.Command(ctx, e.Command[0])
	for _, arg := range e.Command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{}", path))
	}
	stdout, stderr := &child.Buffer{Limit: MaxSize, Abort: abort}, &child.Buffer{Limit: MaxSize, Abort: abort}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(doc.Data), stdout, stderr
	if err := cmp.Or(cmd.Run(), context.Cause(ctx)); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		if lines := strings.Split(strings.TrimSpace(string(stderr.Data)), "\n"); lines[0] != "" {
			err = fmt.Errorf("%w: %s", err, words.Clip(lines[len(lines)-1], 300))
		}
		return "", fmt.Errorf("extractor %q: %w", e.Command[0], err)
	}
	return strings.ToValidUTF8(string(textfile.Decode(stdout.Data)), "\ufffd"), nil
}
