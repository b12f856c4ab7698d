package webpage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/killchain/killchain/internal/textfile"
)

const (
	maxNodes = 1_000_000
	// maxAllocated is about twice what parsing that many takes.
	maxAllocated = 512 << 20
)

var errNodes = fmt.Errorf("it makes more than the limit of %d elements and texts", maxNodes)

// parsing lets one page be parsed at a time, because allocation is measured for the whole process.
var parsing sync.Mutex

func parse(data []byte) (*html.Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB for HTML", MaxSize>>20)
	}
	data = textfile.Decode(data)
	if !utf8.Valid(data) {
		encoding, _, _ := charset.DetermineEncoding(data, "")
		// These decoders replace what they cannot read, and so do not fail.
		data, _ = encoding.NewDecoder().Bytes(data)
	}
	parsing.Lock()
	defer parsing.Unlock()
	in := newAllocLimitedReader(data)
	root, err := html.Parse(in)
	if err == nil {
		err = parseNoscripts(root, in)
	}
	switch {
	case errors.Is(err, errNodes):
		runtime.GC() // or the next such page would come on top of this one
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("it cannot be parsed: %w", err)
	}
	nodes := 0
	for range root.Descendants() {
		if nodes++; nodes > maxNodes {
			return nil, errNodes
		}
	}
	return root, nil
}

// parseNoscripts parses what is inside each <noscript>. A browser leaves that as
// raw text, and a scraper, which runs no script, does not.
func parseNoscripts(root *html.Node, in *allocLimitedReader) error {
	for _, n := range slices.Collect(root.Descendants()) {
		if n.DataAtom != atom.Noscript || n.Namespace != "" || n.FirstChild == nil {
			continue
		}
		div := &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"}
		in.rest = []byte(n.FirstChild.Data)
		nodes, err := html.ParseFragmentWithOptions(in, div, html.ParseOptionEnableScripting(false))
		if err != nil {
			return err
		}
		n.RemoveChild(n.FirstChild)
		for _, child := range nodes {
			n.AppendChild(child)
		}
	}
	return nil
}

// An allocLimitedReader feeds the parser a tag at a time, until too much has been allocated.
// HTML reopens every unclosed <b> in each new paragraph, so a small page can make
// a huge tree, and the parser neither limits its tree nor shows it before the end.
type allocLimitedReader struct {
	rest   []byte
	sample []metrics.Sample
	limit  uint64
}

func newAllocLimitedReader(data []byte) *allocLimitedReader {
	m := &allocLimitedReader{rest: data, sample: []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}}
	m.limit = m.allocated() + maxAllocated
	return m
}

func (m *allocLimitedReader) allocated() uint64 {
	metrics.Read(m.sample)
	return m.sample[0].Value.Uint64()
}

func (m *allocLimitedReader) Read(p []byte) (int, error) {
	switch {
	case len(m.rest) == 0:
		return 0, io.EOF
	case m.allocated() > m.limit:
		return 0, errNodes
	}
	part := m.rest[:min(len(m.rest), len(p))]
	if i := bytes.IndexByte(part, '>'); i >= 0 {
		part = part[:i+1]
	}
	m.rest = m.rest[len(part):]
	return copy(p, part), nil
}
