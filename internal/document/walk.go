package document

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/killchain/killchain/internal/document/format"
)

// ScanAll scans files, and the documents under folders, several at a
// time. It yields one result for each, in order, until ctx is cancelled. A
// folder that has no such file, or cannot be listed, is an unreadable result.
// Skip is told of every other file in a folder.
func ScanAll(ctx context.Context, paths []string, limits format.Limits, skip func(path string)) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var running []chan Result
		deliver := func() bool {
			result := <-running[0]
			running = running[1:]
			return ctx.Err() == nil && yield(result)
		}
		for path, err := range files(paths, skip) {
			result := make(chan Result, 1)
			if running = append(running, result); err != nil {
				result <- unreadable(path, err)
			} else {
				go func() { result <- Scan(ctx, path, limits) }()
			}
			if len(running) > format.Parallelism() && !deliver() {
				return
			}
		}
		for len(running) > 0 {
			if !deliver() {
				return
			}
		}
	}
}

// files yields each file once, with the reason if it cannot be scanned.
func files(paths []string, skip func(string)) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		seen := map[string]bool{}
		once := func(path string, err error) bool {
			key := filepath.Clean(path)
			repeat := seen[key]
			seen[key] = true
			return repeat || yield(path, err)
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil || !info.IsDir() {
				if !once(path, err) {
					return
				}
			} else if !walk(path, once, skip) {
				return
			}
		}
	}
}

// walk visits the documents under dir, and reports whether visit always said to
// go on. It follows links to files, and not those to folders, which can loop.
func walk(dir string, visit func(string, error) bool, skip func(string)) bool {
	var extensions, linked []string
	for _, f := range scannable() {
		extensions, linked = append(extensions, f.Extensions...), append(linked, f.LinkedExtensions...)
	}
	found := false
	// The separator makes WalkDir enter dir even if it is a link.
	stopped := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return nil
		}
		if err == nil && !hasExtension(path, extensions) {
			if !hasExtension(path, linked) {
				skip(path)
			}
			return nil
		}
		// Opening a named pipe would wait for ever.
		if info, statErr := os.Stat(path); err == nil && statErr == nil && !info.Mode().IsRegular() {
			err = errors.New("it is not a regular file")
		}
		if found = true; !visit(path, err) {
			return context.Canceled
		}
		return nil
	})
	return stopped == nil && (found || visit(dir, fmt.Errorf("the folder has no %s file", joinList(extensions, "or"))))
}
