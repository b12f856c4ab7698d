package pdf

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// Keys of the information dictionary: those that describe the document, and
// the other standard ones that hold text.
var (
	descriptiveKeys = []string{"Title", "Author", "Subject", "Keywords"}
	producerKeys    = []string{"Creator", "Producer"}
)

func metadata(doc *pdfium.Document, keys []string) []visibility.Span {
	var notes []visibility.Span
	for _, key := range keys {
		if value := strings.TrimSpace(doc.Info(key)); value != "" {
			notes = append(notes, visibility.Span{Kind: visibility.Metadata, Text: key + ": " + value})
		}
	}
	return notes
}

// allMetadata adds custom keys and XMP to the standard keys. PDFium lists
// neither, so they are found only where the file has them uncompressed, as is usual.
func allMetadata(doc *pdfium.Document, data []byte) []visibility.Span {
	keys := slices.Concat(descriptiveKeys, producerKeys)
	for _, key := range infoKeys(data) {
		if !slices.Contains(keys, key) && !slices.Contains([]string{"CreationDate", "ModDate", "Trapped"}, key) {
			keys = append(keys, key)
		}
	}
	notes := metadata(doc, keys)
	known := map[string]bool{}
	for _, note := range notes {
		_, value, _ := strings.Cut(note.Text, ": ")
		known[value] = true
	}
	return append(notes, xmp(data, known)...)
}

// after returns up to a mebibyte of what follows the last marker in data.
func after(data []byte, marker string) []byte {
	i := bytes.LastIndex(data, []byte(marker))
	if i < 0 {
		return nil
	}
	data = data[i+len(marker):]
	return data[:min(len(data), 1<<20)]
}

func infoKeys(data []byte) []string {
	const maxKeys = 1000
	number, _, _ := parseObject(after(data, "/Info"), 0)
	for _, lineEnd := range "\n\r" {
		o, _, _ := parseObject(after(data, fmt.Sprintf("%c%v 0 obj", lineEnd, number)), 0)
		if info, ok := o.(dict); ok {
			return slices.Sorted(maps.Keys(info))[:min(len(info), maxKeys)]
		}
	}
	return nil
}

// xmp returns the descriptive properties of the XMP packet whose values are not known yet.
func xmp(data []byte, known map[string]bool) []visibility.Span {
	const opener = "<x:xmpmeta"
	decoder := xml.NewDecoder(strings.NewReader(opener + string(after(data, opener))))
	var notes []visibility.Span
	var property string
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return notes
		}
		switch t := token.(type) {
		case xml.StartElement:
			if t.Name.Space != "rdf" {
				property = t.Name.Local
			}
		case xml.EndElement:
			if t.Name.Local == "xmpmeta" {
				return notes
			}
		case xml.CharData:
			value := strings.TrimSpace(string(t))
			// Dates and identifiers have no spaces.
			if !known[value] && (strings.Contains(value, " ") || value != "" && slices.Contains(xmpText, property)) {
				known[value] = true
				notes = append(notes, visibility.Span{Kind: visibility.Metadata, Text: property + ": " + value})
			}
		}
	}
}

var xmpText = []string{"title", "creator", "description", "subject", "Keywords"}
