package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

var supported = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

type target struct{ os, arch string }

var host = target{runtime.GOOS, runtime.GOARCH}

func (t target) String() string { return t.os + "/" + t.arch }

// buildEnv overrides the builder's own settings that would change the program.
var buildEnv = []string{
	"CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOWORK=off", "GOFLAGS=-mod=readonly -buildvcs=false",
}

func (t target) env() []string {
	return append([]string{"GOOS=" + t.os, "GOARCH=" + t.arch}, buildEnv...)
}

func parseTargets(list string) ([]target, error) {
	var targets []target
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		if name = strings.TrimSpace(name); name == "host" {
			name = host.String()
		}
		if !slices.Contains(supported, name) {
			return nil, fmt.Errorf("-targets: %q is not one of %s", name, strings.Join(supported, ", "))
		}
		system, arch, _ := strings.Cut(name, "/")
		if t := (target{system, arch}); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}
