package pdfium

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	library "github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/tetratelabs/wazero/api"
)

// A Document is an open PDF. It and all that it returns are valid only during
// the call of [Engine.Open] that supplied it.
type Document struct {
	in     *instance
	handle uint64
	lib    library.Pdfium
	data   []byte
}

// Open calls use with the document that data holds. Each document gets a new
// instance of PDFium, so that one file cannot change what is said of the next.
func (e *Engine) Open(data []byte, use func(*Document) error) (err error) {
	lib, err := e.pool.GetInstanceWithContext(context.Background())
	if err != nil {
		return fmt.Errorf("starting the PDF parser: %w", err)
	}
	defer lib.Close()
	m := e.memory
	defer func() {
		switch r := recover().(type) {
		case nil:
		case trap:
			err = r.error
		default:
			panic(r)
		}
		if m.exhausted {
			err = errMemory
		}
	}()

	in := newInstance(lib, m)
	handle := in.call("FPDF_LoadMemDocument", in.put(data), uint64(len(data)), 0)
	if handle == 0 {
		const errPassword, errSecurity = 4, 5
		if code := in.int("FPDF_GetLastError"); code == errPassword || code == errSecurity {
			return errors.New("it is encrypted; save a copy without the password")
		}
		return errors.New("it is damaged, or is not a PDF")
	}
	return use(&Document{in, handle, lib, data})
}

// Pages returns the number of pages.
func (d *Document) Pages() int { return d.in.int("FPDF_GetPageCount", d.handle) }

// Repaired reports whether PDFium had to search the file for its objects.
func (d *Document) Repaired() bool {
	return d.in.int("FPDF_DocumentHasValidCrossReferenceTable", d.handle) == 0
}

// Info returns an entry of the information dictionary, such as "Keywords".
func (d *Document) Info(key string) string {
	k := d.in.put([]byte(key))
	defer d.in.free(k)
	return d.in.textOf("FPDF_GetMetaText", d.handle, k)
}

// Attachments returns the names of the embedded files.
func (d *Document) Attachments() []string {
	var names []string
	for i := range d.in.int("FPDFDoc_GetAttachmentCount", d.handle) {
		names = append(names, d.in.textOf("FPDFAttachment_GetName", d.in.call("FPDFDoc_GetAttachment", d.handle, uint64(i))))
	}
	return names
}

// Rewrite returns the file as PDFium writes it: decrypted, with one classic
// cross-reference table and no object streams. Unless blank is negative, it
// has a new empty page of the given size at that index.
func (d *Document) Rewrite(blank int, width, height float64) ([]byte, error) {
	// Saving needs a callback into Go, which only go-pdfium's wrappers can make.
	doc, err := d.lib.OpenDocument(&requests.OpenDocument{File: &d.data})
	if err != nil {
		return nil, err
	}
	if blank >= 0 {
		_, err := d.lib.FPDFPage_New(&requests.FPDFPage_New{Document: doc.Document, PageIndex: blank, Width: width, Height: height})
		if err != nil {
			return nil, fmt.Errorf("adding a page: %w", err)
		}
	}
	var out bytes.Buffer
	_, err = d.lib.FPDF_SaveAsCopy(&requests.FPDF_SaveAsCopy{Document: doc.Document, Flags: requests.SaveFlagRemoveSecurity, FileWriter: &out})
	return out.Bytes(), err
}

// A Page is a page of a [Document].
type Page struct {
	in     *instance
	handle uint64
}

// Page loads the page with the given index, from 0. The caller closes it.
func (d *Document) Page(index int) (Page, error) {
	handle := d.in.call("FPDF_LoadPage", d.handle, uint64(index))
	if handle == 0 {
		return Page{}, fmt.Errorf("it is damaged: page %d cannot be loaded", index+1)
	}
	return Page{d.in, handle}, nil
}

// Close frees the page and its objects.
func (p Page) Close() { p.in.call("FPDF_ClosePage", p.handle) }

// Size returns the size of the page as it is shown, in points.
func (p Page) Size() (width, height float64) {
	return float64(api.DecodeF32(p.in.call("FPDF_GetPageWidthF", p.handle))),
		float64(api.DecodeF32(p.in.call("FPDF_GetPageHeightF", p.handle)))
}

// FromView returns the matrix that takes a picture of the page, of the given
// size and with its origin at the top left, to the page's own coordinates.
func (p Page) FromView(width, height int) Matrix {
	at := func(x, y int) (float64, float64) {
		p.in.call("FPDF_DeviceToPage", p.handle, 0, 0, uint64(width), uint64(height), 0, uint64(x), uint64(y), p.in.slot(0), p.in.slot(1))
		return p.in.f64(p.in.slot(0)), p.in.f64(p.in.slot(1))
	}
	x0, y0 := at(0, 0)
	x1, y1 := at(width, 0)
	x2, y2 := at(0, height)
	w, h := float64(width), float64(height)
	return Matrix{(x1 - x0) / w, (y1 - y0) / w, (x2 - x0) / h, (y2 - y0) / h, x0, y0}
}

// Annotations returns the text of the page's comments and form fields.
func (p Page) Annotations() []string {
	keys := []uint64{p.in.put([]byte("Contents")), p.in.put([]byte("V")), p.in.put([]byte("TU"))}
	var texts []string
	for i := range p.in.int("FPDFPage_GetAnnotCount", p.handle) {
		a := p.in.call("FPDFPage_GetAnnot", p.handle, uint64(i))
		for _, key := range keys {
			const typeString = 3
			if p.in.int("FPDFAnnot_GetValueType", a, key) == typeString {
				texts = append(texts, p.in.textOf("FPDFAnnot_GetStringValue", a, key))
			}
		}
		p.in.call("FPDFPage_CloseAnnot", a)
	}
	for _, key := range keys {
		p.in.free(key)
	}
	return texts
}
