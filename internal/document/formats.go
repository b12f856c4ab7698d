package document

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdf"
	"github.com/killchain/killchain/internal/document/webpage"
)

// Formats is the table of document formats. To add a format, add its row at the end.
var Formats = []*format.Format{
	pdf.Format,
	webpage.Format,
}

// ForSurface returns the format that serves a scenario's surface, or nil.
func ForSurface(surface string) *format.Format {
	for _, f := range Formats {
		if f.Surface == surface {
			return f
		}
	}
	return nil
}

// ForPlanting returns the format in which to plant in a user's file. If no
// format that can plant recognises the file, it returns the first in the table,
// whose parser will then say what is wrong.
func ForPlanting(path string, data []byte) *format.Format {
	canPlant := slices.DeleteFunc(slices.Clone(Formats), func(f *format.Format) bool { return f.Plant == nil })
	return cmp.Or(detect(canPlant, path, data), Formats[0])
}

// detect returns the format that matches a file best, or nil. In a tie the earlier one wins.
func detect(formats []*format.Format, path string, data []byte) (best *format.Format) {
	highest := format.NoMatch
	for _, f := range formats {
		if match := f.Detect(data, hasExtension(path, f.Extensions)); match > highest {
			best, highest = f, match
		}
	}
	return best
}

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// FormatNames lists the formats for a message, as in "PDF and HTML".
func FormatNames(conjunction string) string {
	var names []string
	for _, f := range Formats {
		names = append(names, f.Name)
	}
	return joinList(names, conjunction)
}

func joinList(words []string, conjunction string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Stop ends the idle parser processes, which otherwise end with the program.
func Stop() {
	for _, f := range Formats {
		if f.Stop != nil {
			f.Stop()
		}
	}
}
