//go:build !unix

package document

import "os/exec"

func killWithChildren(*exec.Cmd) {}
