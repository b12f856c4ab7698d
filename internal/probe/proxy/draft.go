package proxy

import (
	"bytes"
	"maps"
	"net/http"
)

// A draft is a response that the client has not seen yet, and that can still be taken back.
type draft struct {
	header http.Header
	status int
	bytes.Buffer
}

func (d *draft) Header() http.Header    { return d.header }
func (d *draft) WriteHeader(status int) { d.status = status }

func (d *draft) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), d.header)
	w.WriteHeader(d.status)
	_, _ = d.WriteTo(w) // a client that has gone needs no reply
}
