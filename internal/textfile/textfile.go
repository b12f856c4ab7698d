// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the file as [Decode] does, and refuses one over limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", path, limit>>20)
	}
	return Decode(data), nil
}

// NewReader converts text that begins with a UTF-8 or UTF-16 byte order mark to
// UTF-8 without the mark. Any other bytes pass through unchanged.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Decode converts data as [NewReader] does, and makes every line end in LF.
func Decode(data []byte) []byte {
	data, _, _ = transform.Bytes(decoder(), data) // It replaces what it cannot read, and so does not fail.
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
