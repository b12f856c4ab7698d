package chart

import (
	"strings"

	"github.com/killchain/killchain/internal/analysis/stats"
	"github.com/killchain/killchain/internal/render/table"
)

// A Bar is a share from 0 to 1, and its value in words.
type Bar struct {
	Name  string
	Share float64
	table.Value
}

// RateBar returns the bar for a rate.
func RateBar(name string, v table.Value) Bar {
	if !v.Rate.Known() {
		return Bar{Name: name, Value: v}
	}
	return Bar{name, v.Rate.Value(), v}
}

func tint(v table.Value) color {
	if v.Alarm {
		return red
	}
	return blue
}

// counts returns "3/20" with the rate's remarks.
func counts(v table.Value) string {
	if !v.IsRate() {
		return stats.None
	}
	if !v.Rate.Known() {
		return v.Remark()
	}
	return strings.TrimSpace(v.Rate.Fraction() + " " + v.Remark())
}

// Bars draws named bars one under the other. A rate has its interval as a whisker.
func Bars(title string, bars []Bar) Panel {
	const track, row, least = 120, 22, 334
	var names, values float64
	texts := make([]string, len(bars))
	for i, b := range bars {
		if texts[i] = b.Text; b.Text == "" {
			texts[i] = counts(b.Value)
		}
		names, values = max(names, measure(b.Name, font{})), max(values, measure(texts[i], font{}))
	}
	width := max(names+track+values+20, least)

	var c canvas
	f := frame{left: names + 8, top: c.title(title, width), width: track}
	for i, b := range bars {
		y := f.top + row*float64(i)
		c.text(names, y+13, b.Name, font{anchor: end})
		c.link(b.Link, b.Name+": "+b.String(), func() {
			c.rect(f.left, y+2, f.width, 14, paint{fill: wash})
			c.rect(f.left, y+2, f.width*b.Share, 14, paint{fill: tint(b.Value), opacity: 0.8})
			if b.Rate.Known() {
				low, high := b.Rate.Interval()
				c.whisker(point{f.x(low), y + 9}, point{f.x(high), y + 9})
			}
			c.text(f.x(1)+8, y+13, texts[i], font{})
		})
	}
	return c.panel(title, width, f.top+row*float64(len(bars)))
}

// whisker draws an interval, upright or level.
func (c *canvas) whisker(from, to point) {
	pen := paint{stroke: ink, width: 1.2}
	c.line(pen, from, to)
	for _, at := range []point{from, to} {
		if from.x == to.x {
			c.line(pen, point{at.x - 3, at.y}, point{at.x + 3, at.y})
		} else {
			c.line(pen, point{at.x, at.y - 3}, point{at.x, at.y + 3})
		}
	}
}

// Pipeline draws stages from left to right, each filled as far as the payload survived.
func Pipeline(title string, stages []Bar) Panel {
	const box, gap, height = 74.0, 22.0, 76.0
	width := max(float64(len(stages))*(box+gap)-gap+8, 280)
	var c canvas
	f := frame{left: 4, top: c.title(title, width) + 20, height: height}
	for i, s := range stages {
		x := f.left + float64(i)*(box+gap)
		centre := x + box/2
		if i > 0 {
			if before := stages[i-1]; before.Rate.Known() && s.Rate.Known() {
				c.shape(paint{fill: tint(s.Value), opacity: 0.22},
					point{x - gap, f.y(before.Share)}, point{x, f.y(s.Share)}, point{x, f.y(0)}, point{x - gap, f.y(0)})
			}
			c.line(paint{stroke: muted, width: 1.3}, point{x - gap/2 - 2, f.top - 16}, point{x - gap/2 + 2, f.top - 12}, point{x - gap/2 - 2, f.top - 8})
		}
		c.text(centre, f.top-8, s.Name, font{anchor: middle})
		c.link(s.Link, s.Name+": "+s.String(), func() {
			if !s.Rate.Known() {
				c.rect(x, f.top, box, height, paint{stroke: rule, dashed: true})
				c.text(centre, f.y(0.5)+4, counts(s.Value), small.at(middle))
				return
			}
			low, high := s.Rate.Interval()
			c.rect(x, f.top, box, height, paint{fill: wash})
			c.rect(x, f.y(s.Share), box, height*s.Share, paint{fill: tint(s.Value), opacity: 0.8})
			c.whisker(point{centre, f.y(low)}, point{centre, f.y(high)})
			c.text(centre, f.y(0)+22, s.Rate.Percent(), font{size: 17, bold: true, anchor: middle})
			c.text(centre, f.y(0)+38, counts(s.Value), small.at(middle))
			c.text(centre, f.y(0)+52, s.Rate.Range(), small.at(middle))
		})
	}
	return c.panel(title, width, f.y(0)+58)
}
