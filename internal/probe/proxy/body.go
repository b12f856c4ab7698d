package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// maxBody is the size in bytes of the largest request or reply that the proxy reads.
const maxBody = 128 << 20

// readRequest returns the body of a request as it was sent, and decompressed.
func readRequest(req *http.Request) (raw, body []byte, err error) {
	if raw, err = readAll(req.Body, req.ContentLength); err != nil {
		return nil, nil, fmt.Errorf("read a request: %w", err)
	}
	if body, err = decompress(raw, req.Header.Get("Content-Encoding")); err != nil {
		return nil, nil, fmt.Errorf("a request cannot be decoded: %w", err)
	}
	return raw, body, nil
}

// readAll reads a body that is said to have size bytes, or -1 if nothing is said.
func readAll(r io.Reader, size int64) ([]byte, error) {
	if size > maxBody {
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, maxBody+1))
	if data.Len() > maxBody {
		return nil, errTooLarge
	}
	return data.Bytes(), err
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxBody>>20)

func decompress(body []byte, encoding string) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		r, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return readAll(r, -1)
	case "zstd":
		r, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBody))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readAll(r, -1)
	}
	return nil, fmt.Errorf("its content encoding is %q; have the pipeline use gzip, zstd or none", encoding)
}
