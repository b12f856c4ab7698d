package doccopy

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"html"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// serve starts a server for the copy. Its random path keeps the machine's other users out.
func (c *Copy) serve(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("serving the document: %w", err)
	}
	prefix := "/" + rand.Text() + "/"
	address := url.URL{Scheme: "http", Host: listener.Addr().String(), Path: prefix + c.original.name}
	if c.original.folders != nil {
		address.Path += "/"
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+prefix+"{name...}", c.serveName)
	c.url, c.server = address.String(), &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = c.server.Serve(listener) }() // it ends with Close
	return nil
}

// serveName answers with a file of the copy, a folder's index.html, or links to the files under a folder.
func (c *Copy) serveName(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if i := slices.IndexFunc(c.files, func(f *copiedFile) bool { return f.name == name || f.name == name+"index.html" }); i >= 0 {
		c.serveFile(w, r, c.files[i])
		return
	}
	var links strings.Builder
	for _, f := range c.files {
		if rest, ok := strings.CutPrefix(f.name, name); ok && strings.HasSuffix(name, "/") {
			link := url.URL{Path: rest}
			fmt.Fprintf(&links, "<a href=\"%s\">%s</a><br>\n", html.EscapeString(link.String()), html.EscapeString(rest))
		}
	}
	if links.Len() == 0 {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, "<!DOCTYPE html>\n", &links)
}

func (c *Copy) serveFile(w http.ResponseWriter, r *http.Request, f *copiedFile) {
	var data []byte
	if r.Method == http.MethodGet { // reading for a HEAD would move the access time
		var err error
		if data, err = readIn(c.dir, f.name); err != nil {
			http.NotFound(w, r)
			return
		}
		f.fetched.Store(true)
	}
	if f.doc.Format != nil {
		mediaType := f.doc.Format.MediaType
		if strings.HasPrefix(mediaType, "text/") && utf8.Valid(f.doc.Data) {
			mediaType += "; charset=utf-8"
		}
		w.Header().Set("Content-Type", mediaType)
	}
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodGet {
		http.ServeContent(w, r, f.name, time.Time{}, bytes.NewReader(data))
	}
}

// readIn reads a file, unless the app has replaced it with a link that leaves dir.
func readIn(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return fs.ReadFile(root.FS(), name)
}
