// Package pdfium runs the PDFium library inside a WebAssembly sandbox that has
// no files, no network and a fixed amount of memory. Start with [Start].
//
// A call into the sandbox cannot be interrupted, so a caller that needs a time
// limit runs this package in a process that it can kill.
package pdfium

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"unicode/utf16"

	library "github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/klippa-app/go-pdfium/webassembly/imports"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// maxMemory is the most memory, in bytes, that PDFium gets for one document.
const maxMemory = 320 << 20

var errMemory = fmt.Errorf("it needs more than the limit of %d MiB of memory", maxMemory>>20)

// An Engine is PDFium compiled to machine code. It opens one document at a time.
type Engine struct {
	pool   library.Pool
	memory *memory // of the newest instance
}

// Start compiles PDFium, which takes seconds unless cacheDir holds the result
// of an earlier call. It does without a cache that is "" or cannot be used.
func Start(cacheDir string) (*Engine, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil {
			if e, err := start(config.WithCompilationCache(cache)); err == nil {
				return e, nil
			}
		}
	}
	return start(config)
}

func start(config wazero.RuntimeConfig) (*Engine, error) {
	e := new(Engine)
	ctx := experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), 4))
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory {
		e.memory = new(memory)
		return e.memory
	}))
	var err error
	e.pool, err = webassembly.Init(webassembly.Config{
		Context:       ctx,
		MaxTotal:      1,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // nil would mount the host's root
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	return e, err
}

// memory is the address space of one instance. It never moves. It records a
// failed allocation, because PDFium may then leave out part of a page silently.
type memory struct {
	bytes     []byte
	exhausted bool
}

func (m *memory) Reallocate(size uint64) []byte {
	if m.bytes == nil {
		m.bytes = reserve(maxMemory)
	}
	if size > uint64(cap(m.bytes)) {
		m.exhausted = true
		return nil
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

func (m *memory) Free() {
	release(m.bytes[:cap(m.bytes)])
	m.bytes = nil
}

type function interface {
	CallWithStack(ctx context.Context, stack []uint64) error
}

// An instance is one copy of PDFium, called through its C interface. The
// wrappers of go-pdfium are no use for this: they give an object a new name
// each time it is met, so they cannot say which characters share one.
//
// A failed call panics with a trap, which [Engine.Open] turns into an error.
type instance struct {
	memory    *memory
	lookup    func(name string) function
	functions map[string]function
	stack     [12]uint64
	extracted int    // characters, so far
	out       uint64 // scratch space for results that are passed by pointer
}

type trap struct{ error }

func newInstance(lib library.Pdfium, m *memory) *instance {
	module := moduleOf(lib, imports.NewModule)
	in := &instance{
		memory:    m,
		lookup:    func(name string) function { return module.ExportedFunction(name) },
		functions: map[string]function{},
	}
	in.out = in.alloc(64)
	return in
}

// moduleOf returns the WebAssembly module behind lib. Its type is internal to
// go-pdfium, and is inferred from a function that returns one.
func moduleOf[M any](lib library.Pdfium, _ func(api.Module) M) M {
	return reflect.ValueOf(lib.GetImplementation()).Elem().FieldByName("Module").Interface().(M)
}

// call returns the 32 bits that a C function returns.
func (in *instance) call(name string, args ...uint64) uint64 {
	f, ok := in.functions[name]
	if !ok {
		f = in.lookup(name)
		in.functions[name] = f
	}
	copy(in.stack[:], args)
	if err := f.CallWithStack(context.Background(), in.stack[:]); err != nil {
		panic(trap{errors.New("it is damaged: the parser crashed on it")})
	}
	return uint64(uint32(in.stack[0]))
}

func (in *instance) int(name string, args ...uint64) int { return int(int32(in.call(name, args...))) }

func (in *instance) alloc(size int) uint64 {
	p := in.call("malloc", uint64(size))
	if p == 0 {
		panic(trap{errMemory})
	}
	return p
}

func (in *instance) free(p uint64) { in.call("free", p) }

// view returns the sandbox's own bytes, not a copy.
func (in *instance) view(p uint64, size int) []byte {
	if size < 0 || p+uint64(size) > uint64(len(in.memory.bytes)) {
		panic(trap{errors.New("it is damaged: the parser lost its place")})
	}
	return in.memory.bytes[p:][:size]
}

// put copies data into the sandbox, with a zero byte after it.
func (in *instance) put(data []byte) uint64 {
	p := in.alloc(len(data) + 1)
	dst := in.view(p, len(data)+1)
	dst[copy(dst, data)] = 0
	return p
}

// The scratch space is read as slots of eight bytes.
func (in *instance) slot(i int) uint64    { return in.out + 8*uint64(i) }
func (in *instance) u32(p uint64) uint32  { return binary.LittleEndian.Uint32(in.view(p, 4)) }
func (in *instance) f32(p uint64) float64 { return float64(math.Float32frombits(in.u32(p))) }
func (in *instance) f64(p uint64) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(in.view(p, 8)))
}

// text reads a UTF-16 string from a function that fills a buffer and returns
// the size in bytes that it needs.
func (in *instance) text(fill func(buffer, size uint64) uint64) string {
	size := fill(0, 0)
	if size <= 2 {
		return ""
	}
	p := in.alloc(int(size))
	defer in.free(p)
	fill(p, size)
	data := in.view(p, int(size)-2)
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// textOf is text for a function whose last arguments are the buffer and its size.
func (in *instance) textOf(name string, args ...uint64) string {
	return in.text(func(buffer, size uint64) uint64 { return in.call(name, append(args, buffer, size)...) })
}
