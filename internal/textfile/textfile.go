// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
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

// Decode returns data as UTF-8 with no byte order mark and with LF line ends.
// UTF-16 is recognised by its mark, or by an ASCII first character.
func Decode(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		// The decoder replaces what it cannot read, and so does not fail.
		data, _ = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	data = bytes.TrimLeft(data, "\ufeff")
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.BigEndian, false
	}
	switch a, b := data[0], data[1]; {
	case a == 0xff && b == 0xfe, a != 0 && b == 0:
		return unicode.LittleEndian, true
	case a == 0xfe && b == 0xff, a == 0 && b != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}
