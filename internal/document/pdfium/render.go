package pdfium

import "image"

// A Picture is a rendered page. Its pixels are in the sandbox, and are not
// premultiplied by their alpha.
type Picture struct {
	image.NRGBA
	in     *instance
	bitmap uint64
}

// Close frees the pixels.
func (p *Picture) Close() { p.in.call("FPDFBitmap_Destroy", p.bitmap) }

// Render draws the page and its annotations on white paper, scaled to the
// given size. Only the part within the given rectangle is drawn.
func (p Page) Render(size image.Point, within image.Rectangle) *Picture {
	const annotations = 0x01
	return p.render(size, within, 0, 0xffffffff, annotations)
}

// RenderInk is [Page.Render] with no paper and no annotations.
func (p Page) RenderInk(size image.Point, within image.Rectangle) *Picture {
	return p.render(size, within, 1, 0, 0)
}

func (p Page) render(size image.Point, within image.Rectangle, alpha, paper, flags uint64) *Picture {
	const rgbOrder = 0x10
	w, h := uint64(within.Dx()), uint64(within.Dy())
	bitmap := p.in.call("FPDFBitmap_Create", w, h, alpha)
	if bitmap == 0 {
		panic(trap{errMemory})
	}
	p.in.call("FPDFBitmap_FillRect", bitmap, 0, 0, w, h, paper)
	p.in.call("FPDF_RenderPageBitmap", bitmap, p.handle,
		uint64(uint32(-within.Min.X)), uint64(uint32(-within.Min.Y)), uint64(size.X), uint64(size.Y), 0, flags|rgbOrder)
	stride := p.in.int("FPDFBitmap_GetStride", bitmap)
	pixels := p.in.view(p.in.call("FPDFBitmap_GetBuffer", bitmap), stride*within.Dy())
	return &Picture{image.NRGBA{Pix: pixels, Stride: stride, Rect: within}, p.in, bitmap}
}
