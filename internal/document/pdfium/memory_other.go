//go:build !unix

package pdfium

import "runtime/debug"

func reserve(size int) []byte { return make([]byte, 0, size) }

func release([]byte) { debug.FreeOSMemory() }
