package webpage

import (
	"cmp"

	"golang.org/x/net/html"

	"github.com/killchain/killchain/internal/document/visibility"
)

// layers is what is known, without layout, of how siblings overlap.
type layers struct {
	cover      int // the index of the topmost sibling that hides the rest, or -1
	coverLevel float64
	// coversNegativeZ is whether a negative z-index goes under the parent's own background.
	coversNegativeZ bool
	// picture is whether a sibling is a picture, and floating whether it is out of the flow.
	picture, floating bool
}

func findLayers(parent *html.Node, p properties, children []child) layers {
	own := box{properties: p}
	isRoot := parent.Data == "html" || parent.Data == "body"
	stacks := p["z-index"] != "" && p["z-index"] != "auto" || p["transform"] != "" || p["position"] == "fixed"
	ls := layers{cover: -1, coversNegativeZ: own.opaque() && !isRoot && !stacks}
	for i, c := range children {
		if c.node.Type != html.ElementNode || c.box.properties["display"] == "none" || has(c.node, "hidden") {
			continue
		}
		if media[c.node.Data] || c.box.fillsParent() && c.box.properties["background-image"]+c.box.properties["background-color"] != "" {
			ls.picture, ls.floating = true, ls.floating || positioned(c.box.properties)
		}
		// A cover over the whole window is a loading screen, which a script takes away.
		covers := own.level() != inFlow && c.box.properties["position"] == "absolute" && c.box.fillsParent() && c.box.opaque()
		if covers && c.box.properties["visibility"] != "hidden" && (ls.cover < 0 || c.box.level() >= ls.coverLevel) {
			ls.cover, ls.coverLevel = i, c.box.level()
		}
	}
	return ls
}

// appearanceOf returns the appearance that the i-th child inherits, given its siblings.
func (ls layers) appearanceOf(i int, c child, a appearance) appearance {
	level := c.box.level()
	under := ls.cover >= 0 && i != ls.cover && (level < ls.coverLevel || level == ls.coverLevel && i < ls.cover)
	if under || ls.coversNegativeZ && level <= -1 {
		a.hiddenBy = cmp.Or(a.hiddenBy, visibility.Covered)
	}
	if ls.floating || ls.picture && positioned(c.box.properties) {
		a.overImage = true
	}
	return a
}
