//go:build unix

package doccopy

import (
	"time"

	"golang.org/x/sys/unix"
)

func accessTime(path string) (time.Time, error) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	return time.Unix(info.Atim.Unix()), err
}
