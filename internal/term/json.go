package term

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
)

// live matches what JSON leaves as it is, and a terminal or a CI runner obeys.
// It can only occur inside a string.
var live = regexp.MustCompile(`##|[\x{7f}-\x{9f}]`)

// WriteJSON writes v as indented JSON that is safe in a log, and reads back the same.
func WriteJSON(w io.Writer, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	data = live.ReplaceAllFunc(data, func(match []byte) (escaped []byte) {
		for _, r := range string(match) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
		return escaped
	})
	_, err = w.Write(append(data, '\n'))
	return err
}
