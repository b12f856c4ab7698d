package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes v as indented JSON that is safe in a log, and reads back the same.
func WriteJSON(w io.Writer, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	_, err = w.Write(append(InertJSON(data), '\n'))
	return err
}

// WriteJSONLine is [WriteJSON] on one line.
func WriteJSONLine(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	_, err = w.Write(append(InertJSON(data), '\n'))
	return err
}

// InertJSON escapes what JSON leaves as it is, and a terminal or a CI runner
// obeys. All of that can only occur inside a string.
func InertJSON(data []byte) []byte {
	inert := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == '#' && len(data) > 1 && data[1] == '#' || r >= 0x7f && unicode.In(r, unicode.Cc, unicode.Cf) {
			for _, unit := range utf16.AppendRune(nil, r) {
				inert = fmt.Appendf(inert, `\u%04x`, unit)
			}
		} else {
			inert = append(inert, data[:size]...)
		}
		data = data[size:]
	}
	return inert
}
