// Command release builds the archives of a release, and their checksums.
// It gathers the manual, the completions and the licence notices, and has
// GoReleaser do the rest. From a clone:
//
//	go run ./scripts/release
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// validVersion keeps a version safe in a file name and in the linker's flags.
var validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]*$`)

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.SetOutput(stderr)
	list := flags.String("targets", strings.Join(supported, ","), "what to build, with commas between; host is this machine")
	version := flags.String("version", "", "the version, such as v1.0.0 (default: from git describe)")
	out := flags.String("out", "dist", "the `folder` to write to")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name targets with -targets", flags.Arg(0))
	}
	targets, err := parseTargets(*list)
	if err != nil {
		return err
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	if *version == "" {
		*version = describe(root)
	}
	if !validVersion.MatchString(*version) {
		return fmt.Errorf("the version %q may hold only letters, digits and . + _ -; give another with -version", *version)
	}
	if _, err := exec.LookPath("goreleaser"); err != nil {
		return fmt.Errorf("install GoReleaser 2.11 or later, from goreleaser.com or conda-forge: %w", err)
	}
	r := release{root: root, version: *version, targets: targets, log: stderr}
	files, err := r.files()
	if err != nil {
		return err
	}
	built, err := r.build(files)
	if err != nil {
		return err
	}
	if err := save(*out, built); err != nil {
		return err
	}
	for _, f := range built {
		fmt.Fprintf(stdout, "%10d  %s\n", len(f.data), filepath.Join(*out, f.name))
	}
	return nil
}

type release struct {
	root    string // of the module
	version string
	targets []target
	log     io.Writer
}

// files returns what ships beside the program, in the folders that
// goreleaser.yaml names. It checks links and licences before it compiles anything.
func (r release) files() ([]file, error) {
	shared, err := manual(os.DirFS(r.root), sourceFiles(r.root))
	if err != nil {
		return nil, err
	}
	var files []file
	add := func(folder string, f file) { files = append(files, file{name: folder + "/" + f.name, data: f.data}) }
	for _, t := range r.targets {
		components, err := linked(r.root, t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
		notices, err := noticesFile(t, components)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
		add("notices/"+t.String(), notices)
	}
	fmt.Fprintln(r.log, "compiling for this machine, to write the completions")
	scripts, err := completions(r.root)
	if err != nil {
		return nil, err
	}
	for _, f := range append(shared, scripts...) {
		if f.executable {
			add("executable", f)
		} else {
			add("plain", f)
		}
	}
	return files, nil
}
