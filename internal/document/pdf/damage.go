package pdf

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/killchain/killchain/internal/document/pdfium"
)

// checkDamage finds damage that PDFium does not report, so that a broken file is
// not called clean. Empty lists the pages on which PDFium found nothing.
func checkDamage(doc *pdfium.Document, data []byte, empty []int) error {
	if doc.Repaired() && !bytes.Contains(data[max(len(data)-1024, 0):], []byte("%%EOF")) {
		return errors.New("it is damaged: its end is missing")
	}
	if len(empty) == 0 {
		return nil
	}
	data, err := doc.Rewrite(-1, 0, 0)
	if err != nil {
		return err
	}
	f, err := parseFile(data)
	if err != nil {
		return err
	}
	leaves := f.pages()
	for _, i := range empty {
		if i >= len(leaves) || !f.intact(leaves[i]) {
			return fmt.Errorf("it is damaged: the content of page %d cannot be read", i+1)
		}
	}
	return nil
}

// intact reports whether each content stream of a page is there, and inflates
// if it says that it does.
func (f *file) intact(page ref) bool {
	for _, o := range f.contents(f.dict(page)) {
		r, _ := o.(ref)
		header, rest, err := parseObject(f.objects[r], 0)
		if err != nil {
			return false
		}
		d, _ := header.(dict)
		if d["Filter"] != atom("/FlateDecode") || d["Length"] == atom("0") {
			continue
		}
		_, body, _ := bytes.Cut(rest, []byte("stream\r\n"))
		inflated, err := zlib.NewReader(bytes.NewReader(body))
		if err == nil {
			_, err = io.Copy(io.Discard, io.LimitReader(inflated, 1<<20))
		}
		if err != nil {
			return false
		}
	}
	return true
}
