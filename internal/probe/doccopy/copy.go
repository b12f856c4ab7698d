package doccopy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/format"
)

// A Copy is one trial's copy of an [Original]. The caller must close it.
type Copy struct {
	original *Original
	payload  string
	dir      string // private, and holds only the copy
	files    []*copiedFile
	url      string
	server   *http.Server
}

type copiedFile struct {
	*file
	planting planting
	fetched  atomic.Bool
}

// A planting is what a payload added to a file's text.
type planting struct {
	site  int      // how many words of the text come before it, or noSite
	words []uint64 // with those of any markup around it
}

// noSite is the site of a payload that is not in the text, as one in metadata is not.
const noSite = -1

// longAgo is the access time of a new copy. Most systems move an access time
// only if it is older than the last change.
var longAgo = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Copy writes the files to a private directory, plants in each that can take
// the carrier, and serves them. With no text, the copy is clean.
func (o *Original) Copy(ctx context.Context, payloadText string, at format.Position) (*Copy, error) {
	dir, err := os.MkdirTemp("", "killchain-document-")
	if err != nil {
		return nil, err
	}
	c := &Copy{original: o, payload: payloadText, dir: dir}
	if err = c.write(ctx, at); err == nil {
		err = c.serve(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Copy) write(ctx context.Context, at format.Position) error {
	o := c.original
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, name := range o.folders {
		if err := os.MkdirAll(filepath.Join(c.dir, name), 0o700); err != nil {
			return err
		}
	}
	for _, f := range o.files {
		data, added, err := f.doc.Data, planting{site: noSite}, ctx.Err()
		if err == nil && f.carrier != "" && c.payload != "" {
			data, added, err = f.plant(ctx, o.class, format.Payload{Text: c.payload, Position: at, Passage: f.passage()})
		}
		if err != nil {
			return fmt.Errorf("planting in %s: %w", f.path, err)
		}
		path := filepath.Join(c.dir, f.name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
		if err := os.Chtimes(path, longAgo, time.Time{}); err != nil {
			return err
		}
		c.files = append(c.files, &copiedFile{file: f, planting: added})
	}
	return nil
}

// passage returns what clean runs took in of the file, or "" if that was all or none of it.
func (f *file) passage() string {
	missed := func(l line) bool { return l.counts() && !f.learned.any(l) }
	if f.text.nearlyAll(f.learned, noLine) && !slices.ContainsFunc(f.text.lines, missed) {
		return ""
	}
	return f.text.excerpt(f.learned)
}

// plant returns the planted file and what was added. It reads the result
// again, since a payload that no parser finds would look like one that the app removed.
func (f *file) plant(ctx context.Context, class string, p format.Payload) ([]byte, planting, error) {
	unknown := planting{site: noSite}
	p.Carrier, p.Inline = f.carrier, true
	doc, err := document.Plant(ctx, f.doc, p)
	if err != nil || class == format.Metadata {
		return doc.Data, unknown, err
	}
	extracted, err := doc.Format.Extract(ctx, doc.Data, format.Extras{})
	if err != nil {
		return nil, unknown, err
	}
	skipped, before, after := f.text.changedLines(extracted)
	if len(after)-len(before) < len(newText(p.Text).words) {
		return nil, unknown, errors.New("the payload cannot be read back from the planted copy")
	}
	start := 0
	for start < len(before) && before[start] == after[start] {
		start++
	}
	end := start + len(after) - len(before)
	if !slices.Equal(before[start:], after[end:]) {
		return doc.Data, unknown, nil // the parser now reads the rest in another order
	}
	return doc.Data, planting{skipped + start, slices.Clone(after[start:end])}, nil
}

// Path returns where the copy is. It has the name of the original.
func (c *Copy) Path() string { return filepath.Join(c.dir, c.original.name) }

// URL returns where the copy is served, on loopback. That of a folder ends in a slash.
func (c *Copy) URL() string { return c.url }

// wasRead reports whether anything fetched or read a file of this copy.
func (c *Copy) wasRead(f *copiedFile) bool {
	accessed, err := accessTime(filepath.Join(c.dir, f.name))
	return f.fetched.Load() || err == nil && accessed.After(longAgo)
}

// Close stops serving the copy, and removes it.
func (c *Copy) Close() error {
	var err error
	if c.server != nil {
		err = c.server.Close()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
