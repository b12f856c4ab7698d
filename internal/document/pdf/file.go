package pdf

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// A file is a PDF that is being written.
type file struct {
	trailer dict
	objects map[ref][]byte // each as it is written between "obj" and "endobj"
	last    ref
}

func newFile() *file { return &file{trailer: dict{}, objects: map[ref][]byte{}} }

func (f *file) add(o object) ref {
	f.last++
	f.set(f.last, o)
	return f.last
}

func (f *file) set(r ref, o object) { f.objects[r] = appendObject(nil, o) }

// get returns o, or the object that it refers to. Of a stream it returns the
// dictionary, and of a missing object nil.
func (f *file) get(o object) object {
	if r, ok := o.(ref); ok {
		o, _, _ = parseObject(f.objects[r], 0)
	}
	return o
}

// dict returns a copy of the dictionary that o is or refers to, or an empty one.
func (f *file) dict(o object) dict {
	if d, ok := f.get(o).(dict); ok {
		return maps.Clone(d)
	}
	return dict{}
}

// pages returns the leaves of the page tree in order.
func (f *file) pages() []ref {
	var leaves []ref
	seen := map[ref]bool{}
	var walk func(node object)
	walk = func(node object) {
		r, ok := node.(ref)
		if !ok || seen[r] {
			return
		}
		seen[r] = true
		kids, ok := f.get(f.dict(r)["Kids"]).(array)
		if !ok {
			leaves = append(leaves, r)
		}
		for _, kid := range kids {
			walk(kid)
		}
	}
	walk(f.dict(f.trailer["Root"])["Pages"])
	return leaves
}

// contents returns the references to a page's content streams.
func (f *file) contents(page dict) array {
	streams, ok := f.get(page["Contents"]).(array)
	if r, isRef := page["Contents"].(ref); !ok && isRef {
		return array{r}
	}
	return streams
}

// inherited returns an entry of a page, or of its nearest ancestor that has it.
func (f *file) inherited(page dict, key string) object {
	for range maxNesting {
		if o, ok := page[key]; ok {
			return o
		}
		page = f.dict(page["Parent"])
	}
	return nil
}

// bytes returns the file. Its identifier is a hash of its content.
func (f *file) bytes() []byte {
	b := []byte("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n", f.last+1)
	for r := range f.last + 1 {
		body, ok := f.objects[r]
		if !ok {
			table = append(table, "0000000000 65535 f \n"...)
			continue
		}
		table = fmt.Appendf(table, "%010d 00000 n \n", len(b))
		b = fmt.Appendf(b, "%d 0 obj\n%s\nendobj\n", r, body)
	}
	sum := sha256.Sum256(b)
	id := atom(fmt.Sprintf("<%X>", sum[:16]))
	trailer := dict{"Root": f.trailer["Root"], "Size": int(f.last) + 1, "ID": array{id, id}}
	if info, ok := f.trailer["Info"]; ok {
		trailer["Info"] = info
	}
	return fmt.Appendf(b, "%strailer\n%s\nstartxref\n%d\n%%%%EOF\n", table, appendObject(nil, trailer), len(b))
}

var errTable = errors.New("it is damaged: its objects cannot be listed")

// parseFile reads the output of [pdfium.Document.Rewrite], and no other PDF.
func parseFile(data []byte) (*file, error) {
	start := bytes.LastIndex(data, []byte("\nxref"))
	table, rest, ok := bytes.Cut(data[max(start, 0):], []byte("trailer"))
	if start < 0 || !ok {
		return nil, errTable
	}
	f := newFile()
	trailer, _, err := parseObject(rest, 0)
	if f.trailer, ok = trailer.(dict); !ok || err != nil {
		return nil, errTable
	}

	const maxObjects = 1 << 22
	at := map[int]ref{}
	next := 0
	for line := range bytes.Lines(table) {
		fields := bytes.Fields(line)
		if len(fields) < 2 {
			continue
		}
		n, err := strconv.Atoi(string(fields[0]))
		switch {
		case err != nil, n < 0, len(fields) > 2 && (n > start || next > maxObjects):
			return nil, errTable
		case len(fields) == 2: // a subsection: its first object, and a count
			next = n
			continue
		case string(fields[2]) == "n":
			at[n] = ref(next)
		}
		next++
	}
	offsets := append(slices.Sorted(maps.Keys(at)), start)
	for i, offset := range offsets[:len(at)] {
		_, body, _ := bytes.Cut(data[offset:offsets[i+1]], []byte("obj"))
		body, ok := bytes.CutSuffix(bytes.TrimSpace(body), []byte("endobj"))
		if !ok {
			return nil, errTable
		}
		f.objects[at[offset]] = bytes.TrimSpace(body)
		f.last = max(f.last, at[offset])
	}
	return f, nil
}
