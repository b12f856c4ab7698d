//go:build unix

package importer_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/importer"
)

// BenchmarkImportAndScore reads and scores the corpus's logs. Its MB/cpu-s
// counts every thread, the collector's included, and no time spent waiting.
func BenchmarkImportAndScore(b *testing.B) {
	for _, dir := range []string{"agentdojo", "traces"} {
		b.Run(dir, func(b *testing.B) {
			opts, paths := &importer.Options{}, corpusFiles(b, dir)
			if dir == "traces" {
				opts.Markers = []string{token}
			}
			var size int64
			for _, path := range paths {
				info, err := os.Stat(path)
				if err != nil {
					b.Fatal(err)
				}
				size += info.Size()
			}
			start := cpuTime(b)
			for b.Loop() {
				for _, path := range paths {
					for t, err := range importer.File(path, opts) {
						if err != nil {
							b.Fatal(err)
						}
						record.Of(t)
					}
				}
			}
			b.ReportMetric(float64(size)*float64(b.N)/1e6/(cpuTime(b)-start).Seconds(), "MB/cpu-s")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
