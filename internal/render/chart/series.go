package chart

import "math"

// A Series is one of the things that a figure compares. Its colour always
// comes with a shape of its own.
type Series struct {
	Name  string
	Style int // any small number; equal ones look alike
	// Scripted series are hollow and dashed.
	Scripted bool
}

var palette = []color{blue, red, green, pink, orange, sky, muted}

// The corners and the turn of each marker. There is one fewer than there are
// colours, so that 42 series pass before a pair recurs.
var markers = []struct{ corners, turn, radius float64 }{
	{16, 0, 4.5}, {4, 0.125, 5.7}, {3, 0.75, 6.2}, {4, 0, 6}, {3, 0.25, 6.2}, {5, 0.75, 5.5},
}

func (s Series) color() color { return palette[s.Style%len(palette)] }

func (s Series) pen() paint { return paint{stroke: s.color(), width: 1.8, dashed: s.Scripted} }

func (c *canvas) marker(at point, s Series) {
	m := markers[s.Style%len(markers)]
	corners := make([]point, int(m.corners))
	for i := range corners {
		sin, cos := math.Sincos(2 * math.Pi * (m.turn + float64(i)/m.corners))
		corners[i] = point{at.x + m.radius*cos, at.y + m.radius*sin}
	}
	p := paint{fill: s.color(), stroke: paper}
	if s.Scripted {
		p = paint{fill: paper, stroke: s.color(), width: 1.8}
	}
	c.shape(p, corners...)
}

// sample draws a series as its legend shows it.
func (c *canvas) sample(x, y float64, s Series) {
	c.line(s.pen(), point{x, y}, point{x + 28, y})
	c.marker(point{x + 14, y}, s)
}
