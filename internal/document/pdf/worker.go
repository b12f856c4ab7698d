package pdf

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// workerVariable marks a process as a sandbox, and names its cache directory.
const workerVariable = "KILLCHAIN_PDF_SANDBOX"

// This check is here and not in main so that any program that imports this
// package, such as a test binary, can be its own sandbox.
func init() {
	if dir, ok := os.LookupEnv(workerVariable); ok {
		serve(dir, os.Stdin, os.Stdout)
		os.Exit(1)
	}
}

type operation int

const (
	opExtract operation = iota
	opInspect
	opPlant
)

type request struct {
	Op      operation
	PDF     []byte
	Limits  format.Limits
	Payload format.Payload
	Keep    format.Extras
}

type reply struct {
	Error      string
	Inspection visibility.Inspection
	Text       string
	PDF        []byte
}

// serve sends one reply when it is ready, and then one for each request.
func serve(cacheDir string, in io.Reader, out io.Writer) {
	signal.Ignore(os.Interrupt) // the parent decides what an interrupt ends
	// PDFium never yields its thread, and the reader below must still run.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	requests := make(chan request)
	go func() {
		for decoder := gob.NewDecoder(in); ; {
			var req request
			if decoder.Decode(&req) != nil {
				os.Exit(0) // the parent is gone
			}
			requests <- req
		}
	}()

	encoder := gob.NewEncoder(out)
	send := func(rep reply, err error) bool {
		if err != nil {
			rep = reply{Error: err.Error()}
		}
		return encoder.Encode(rep) == nil
	}
	engine, err := pdfium.Start(cacheDir)
	debug.FreeOSMemory()
	if !send(reply{}, err) || err != nil {
		return
	}
	for send(handle(engine, <-requests)) {
	}
}

func handle(engine *pdfium.Engine, req request) (rep reply, err error) {
	err = engine.Open(req.PDF, func(doc *pdfium.Document) (err error) {
		switch n, limit := doc.Pages(), cmp.Or(req.Limits.Pages, format.DefaultPages); {
		case n <= 0:
			return errors.New("it is damaged: it has no pages")
		case n > limit:
			return fmt.Errorf("it has %d pages, more than the limit of %d", n, limit)
		}
		switch req.Op {
		case opExtract:
			rep.Text, err = extract(doc, req.Keep)
		case opInspect:
			rep.Inspection, err = inspect(doc, req.PDF)
		case opPlant:
			rep.PDF, err = plant(doc, req.Payload)
		}
		return err
	})
	return rep, err
}
