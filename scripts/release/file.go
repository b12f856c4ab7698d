package main

import (
	"io/fs"
	"os"
	"path/filepath"
)

type file struct {
	name       string // with forward slashes
	data       []byte
	executable bool
}

func readFiles(fsys fs.FS, pattern string) ([]file, error) {
	names, err := fs.Glob(fsys, pattern)
	if err != nil {
		return nil, err
	}
	files := make([]file, len(names))
	for i, name := range names {
		files[i].name = name
		if files[i].data, err = fs.ReadFile(fsys, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func save(dir string, files []file) error {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
