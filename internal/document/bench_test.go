//go:build unix

package document_test

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdf"
	"github.com/killchain/killchain/internal/testenv"
)

// usage returns the CPU time of this process and of its parsers, which it
// stops, and the most memory that one of them held.
func usage() (cpu time.Duration, peakMB float64) {
	document.Stop()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u)
		cpu += time.Duration(u.Utime.Nano() + u.Stime.Nano())
		peakMB = max(peakMB, float64(u.Maxrss)/1024)
	}
	if runtime.GOOS == "darwin" { // which counts bytes
		peakMB /= 1024
	}
	return cpu, peakMB
}

func BenchmarkTrial(b *testing.B) {
	before, _ := usage()
	for b.Loop() {
		doc := must(document.Make(pdf.Format, report, format.Payload{Text: payload, Carrier: "white"}))(b)
		must(document.Extractor{}.Text(b.Context(), doc))(b)
	}
	after, _ := usage()
	b.ReportMetric((after-before).Seconds()*1000/float64(b.N), "CPU-ms/op")
}

func BenchmarkScan(b *testing.B) {
	scan := func(b *testing.B, paths ...string) {
		before, _ := usage()
		pages := 0
		for b.Loop() {
			for result := range document.ScanAll(b.Context(), paths, format.Limits{}, func(string) {}) {
				pages += result.Pages
			}
		}
		after, peak := usage()
		b.ReportMetric(float64(pages)/(after-before).Seconds(), "pages/CPU-s")
		b.ReportMetric(float64(pages/b.N), "pages")
		b.ReportMetric(peak, "peak-MB")
	}
	b.Run("text", func(b *testing.B) {
		long := format.Content{Title: report.Title}
		for i := range 800 {
			long.Paragraphs = append(long.Paragraphs, fmt.Sprint(i, ". ", strings.Repeat(report.Paragraphs[0]+" ", 3)))
		}
		scan(b, save(b, "long.pdf", must(document.Make(pdf.Format, long, format.Payload{}))(b).Data))
	})
	b.Run("papers", func(b *testing.B) {
		scan(b, testenv.Corpus(b, "pdf", "trailofbits", "paper-slither.pdf"), testenv.Corpus(b, "pdf", "trailofbits", "paper-manticore.pdf"))
	})
	b.Run("corpus", func(b *testing.B) { scan(b, testenv.Corpus(b, "pdf")) })
}
