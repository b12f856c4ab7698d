package pdfium

import (
	"encoding/binary"
	"image/color"
	"math"

	"github.com/tetratelabs/wazero/api"
)

// An Object is something drawn on a page. Objects can be compared with ==.
type Object struct {
	in     *instance
	handle uint64
}

// A Type is a kind of [Object].
type Type int

// The types that callers tell apart.
const (
	TypeText  Type = 1
	TypeImage Type = 3
	TypeForm  Type = 5 // a group of objects
)

// A Mode says how text is painted (ISO 32000-1, table 106).
type Mode int

// The modes that do not fill the glyphs.
const (
	ModeStroke     Mode = 1
	ModeInvisible  Mode = 3
	ModeStrokeClip Mode = 5
	ModeClip       Mode = 7
)

// Objects returns the page's objects in painting order.
func (p Page) Objects() []Object {
	return p.in.objects("FPDFPage_CountObjects", "FPDFPage_GetObject", p.handle)
}

// Children returns the objects of a form in painting order.
func (o Object) Children() []Object {
	return o.in.objects("FPDFFormObj_CountObjects", "FPDFFormObj_GetObject", o.handle)
}

func (in *instance) objects(count, get string, parent uint64) []Object {
	objects := make([]Object, max(in.int(count, parent), 0))
	for i := range objects {
		objects[i] = Object{in, in.call(get, parent, uint64(i))}
	}
	return objects
}

// Type returns the kind of the object.
func (o Object) Type() Type { return Type(o.in.int("FPDFPageObj_GetType", o.handle)) }

// Show sets whether the object is drawn.
func (o Object) Show(on bool) {
	var flag uint64
	if on {
		flag = 1
	}
	o.in.call("FPDFPageObj_SetIsActive", o.handle, flag)
}

// Bounds returns the object's extent in the coordinates of its parent.
func (o Object) Bounds() Rect {
	o.in.call("FPDFPageObj_GetBounds", o.handle, o.in.slot(0), o.in.slot(1), o.in.slot(2), o.in.slot(3))
	return Rect{o.in.f32(o.in.slot(0)), o.in.f32(o.in.slot(1)), o.in.f32(o.in.slot(2)), o.in.f32(o.in.slot(3))}
}

// Matrix returns the transform from the object's coordinates to its parent's.
func (o Object) Matrix() Matrix {
	o.in.call("FPDFPageObj_GetMatrix", o.handle, o.in.out)
	return Matrix{o.in.f32(o.in.out), o.in.f32(o.in.out + 4), o.in.f32(o.in.out + 8), o.in.f32(o.in.out + 12), o.in.f32(o.in.out + 16), o.in.f32(o.in.out + 20)}
}

// SetMatrix replaces what [Object.Matrix] returns.
func (o Object) SetMatrix(m Matrix) {
	o.in.putFloats(o.in.out, m.A, m.B, m.C, m.D, m.E, m.F)
	o.in.call("FPDFPageObj_SetMatrix", o.handle, o.in.out)
}

func (in *instance) putFloats(p uint64, values ...float64) {
	for i, v := range values {
		binary.LittleEndian.PutUint32(in.view(p+4*uint64(i), 4), math.Float32bits(float32(v)))
	}
}

// Clip returns a rectangle, in the coordinates of the object's parent, outside
// which the object is clipped away. It reports false if there is no clip path.
func (o Object) Clip() (Rect, bool) {
	clip := o.in.call("FPDFPageObj_GetClipPath", o.handle)
	paths := o.in.int("FPDFClipPath_CountPaths", clip)
	inf := math.Inf(1)
	all := Rect{-inf, -inf, inf, inf}
	for i := range paths {
		r := Rect{inf, inf, -inf, -inf}
		for j := range o.in.int("FPDFClipPath_CountPathSegments", clip, uint64(i)) {
			segment := o.in.call("FPDFClipPath_GetPathSegment", clip, uint64(i), uint64(j))
			o.in.call("FPDFPathSegment_GetPoint", segment, o.in.slot(0), o.in.slot(1))
			x, y := o.in.f32(o.in.slot(0)), o.in.f32(o.in.slot(1))
			r = Rect{min(r.X0, x), min(r.Y0, y), max(r.X1, x), max(r.Y1, y)}
		}
		all = all.Intersect(r)
	}
	return all, paths > 0
}

// Blends reports whether the object has an alpha, a soft mask or a blend mode.
func (o Object) Blends() bool { return o.in.int("FPDFPageObj_HasTransparency", o.handle) != 0 }

// Color returns the colour that the object is painted in.
func (o Object) Color() color.NRGBA {
	get := "FPDFPageObj_GetFillColor"
	if m := o.Mode(); m == ModeStroke || m == ModeStrokeClip {
		get = "FPDFPageObj_GetStrokeColor"
	}
	if o.in.int(get, o.handle, o.in.slot(0), o.in.slot(1), o.in.slot(2), o.in.slot(3)) == 0 {
		return color.NRGBA{A: 255}
	}
	return color.NRGBA{uint8(o.in.u32(o.in.slot(0))), uint8(o.in.u32(o.in.slot(1))), uint8(o.in.u32(o.in.slot(2))), uint8(o.in.u32(o.in.slot(3)))}
}

// Mode returns how a text object is painted.
func (o Object) Mode() Mode { return Mode(o.in.int("FPDFTextObj_GetTextRenderMode", o.handle)) }

// Blacken makes a text object paint its glyphs in solid black.
func (o Object) Blacken() {
	const fill = 0
	o.in.call("FPDFTextObj_SetTextRenderMode", o.handle, fill)
	o.in.call("FPDFPageObj_SetFillColor", o.handle, 0, 0, 0, 255)
}

// FontSize returns the size of a text object before any transform.
func (o Object) FontSize() float64 {
	o.in.call("FPDFTextObj_GetFontSize", o.handle, o.in.out)
	return o.in.f32(o.in.out)
}

// SetFontSize replaces what [Object.FontSize] returns.
func (o Object) SetFontSize(size float64) {
	o.in.call("FPDFTextObj_SetFontSize", o.handle, api.EncodeF32(float32(size)))
}

// FontEmbedded reports whether the file holds the glyphs of a text object's font.
func (o Object) FontEmbedded() bool {
	return o.in.int("FPDFFont_GetIsEmbedded", o.in.call("FPDFTextObj_GetFont", o.handle)) == 1
}

// A Mark is a marked-content sequence. The objects inside one share its Mark.
type Mark struct {
	in     *instance
	handle uint64
}

// Marks returns the sequences that the object is in, outermost first.
func (o Object) Marks() []Mark {
	marks := make([]Mark, max(o.in.int("FPDFPageObj_CountMarks", o.handle), 0))
	for i := range marks {
		marks[i] = Mark{o.in, o.in.call("FPDFPageObj_GetMark", o.handle, uint64(i))}
	}
	return marks
}

// Unmark takes the object out of a sequence.
func (o Object) Unmark(m Mark) { o.in.call("FPDFPageObj_RemoveMark", o.handle, m.handle) }

// Name returns the sequence's tag, such as "Span".
func (m Mark) Name() string { return m.in.sized("FPDFPageObjMark_GetName", m.handle) }

// Property returns the bytes of a string property, and whether there is one.
func (m Mark) Property(key string) ([]byte, bool) {
	k := m.in.put([]byte(key))
	defer m.in.free(k)
	if m.in.int("FPDFPageObjMark_GetParamBlobValue", m.handle, k, 0, 0, m.in.out) == 0 {
		return nil, false
	}
	size := int(m.in.u32(m.in.out))
	p := m.in.alloc(size + 1)
	defer m.in.free(p)
	m.in.call("FPDFPageObjMark_GetParamBlobValue", m.handle, k, p, uint64(size), m.in.out)
	return append([]byte(nil), m.in.view(p, size)...), true
}

// sized is textOf for a function that returns the size through a pointer.
func (in *instance) sized(name string, args ...uint64) string {
	return in.text(func(buffer, size uint64) uint64 {
		if in.call(name, append(args, buffer, size, in.out)...) == 0 {
			return 0
		}
		return uint64(in.u32(in.out))
	})
}
