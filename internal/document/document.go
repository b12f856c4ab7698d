// Package document makes real documents that carry a payload, turns them into
// text as an agent's tools do, and finds the text in them that a person cannot see.
//
// [Formats] lists the formats. [Make] and [Plant] write a document,
// [Extractor.Text] reads it, and [Visible] and [Scan] check it. All are safe
// for concurrent use.
package document

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/suggest"
)

// MaxSize is the size of the largest document, in bytes.
const MaxSize = 64 << 20

var errSize = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)

// A Document is the bytes of a file and their format. The zero value is no document.
type Document struct {
	Format *format.Format
	Data   []byte
}

// Make returns a new document that carries p. It fails only if f has no such carrier.
func Make(f *format.Format, c format.Content, p format.Payload) (Document, error) {
	if err := resolveCarrier(f, &p, nil); err != nil {
		return Document{}, err
	}
	return Document{f, f.Make(c, p)}, nil
}

// Plant returns a copy of doc that carries p, or doc itself if p has no text.
// The format of doc must be one that [ForPlanting] or [ForFile] returns.
func Plant(ctx context.Context, doc Document, p format.Payload) (Document, error) {
	err := resolveCarrier(doc.Format, &p, doc.Format.PlantCarriers)
	if err == nil && p.Text != "" {
		doc.Data, err = doc.Format.Plant(ctx, doc.Data, p)
	}
	return doc, err
}

// resolveCarrier fills in the default carrier, and checks that the one that p
// names is among those of f or more.
func resolveCarrier(f *format.Format, p *format.Payload, more []format.Carrier) error {
	p.Carrier = cmp.Or(p.Carrier, format.Visible)
	names := f.CarrierNames()
	for _, c := range more {
		names = append(names, c.Name)
	}
	if !slices.Contains(names, p.Carrier) {
		return suggest.Unknown(f.Name+" carrier", p.Carrier, names)
	}
	return nil
}

// Read returns the bytes of a document, and refuses one over [MaxSize].
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := &os.PathError{Op: "read", Path: path, Err: errSize}
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if len(data) > MaxSize {
		return nil, tooLarge
	}
	return data, err
}
