package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const mainPackage = "./cmd/killchain"

// output runs a program in dir, with env added to the environment.
func output(dir string, env []string, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

func moduleRoot() (string, error) {
	out, err := output("", nil, "go", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	path := strings.TrimSpace(out)
	if filepath.Base(path) != "go.mod" {
		return "", errors.New("this folder is in no Go module; run the command in a clone of killchain")
	}
	return filepath.Dir(path), nil
}

// completions has this machine's program write the scripts, which are the same on all.
func completions(root string) ([]file, error) {
	var files []file
	for shell, name := range map[string]string{
		"bash": "killchain.bash", "zsh": "_killchain", "fish": "killchain.fish", "powershell": "killchain.ps1",
	} {
		// With the release's flags, the two builds share Go's cache.
		script, err := output(root, host.env(), "go", "run", "-trimpath", mainPackage, "completion", shell)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: "completions/" + name, data: []byte(script)})
	}
	return files, nil
}

//go:embed goreleaser.yaml
var configTemplate string

// config returns GoReleaser's configuration.
func (r release) config() []byte {
	var targets []string
	for _, t := range r.targets {
		targets = append(targets, t.os+"_"+t.arch)
	}
	values := map[string]any{"root": r.root, "version": r.version, "targets": targets, "env": buildEnv}
	return []byte(os.Expand(configTemplate, func(name string) string {
		value, _ := json.Marshal(values[name]) // Strings cannot fail, and JSON is YAML.
		return string(value)
	}))
}

// build has GoReleaser compile and pack the release, with files beside each
// program, and returns the archives and their checksums.
func (r release) build(files []file) ([]file, error) {
	work, err := os.MkdirTemp("", "killchain-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	if err := save(work, append(files, file{name: "goreleaser.yaml", data: r.config()})); err != nil {
		return nil, err
	}
	cmd := exec.Command("goreleaser", "release", "--snapshot", "--timeout", "2h")
	cmd.Dir, cmd.Stdout, cmd.Stderr = work, r.log, r.log
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("goreleaser: %w", err)
	}
	var built []file
	dist := os.DirFS(filepath.Join(work, "dist"))
	for _, pattern := range []string{"*.tar.gz", "*.zip", "SHA256SUMS"} {
		matches, err := readFiles(dist, pattern)
		if err != nil {
			return nil, err
		}
		built = append(built, matches...)
	}
	return built, nil
}
