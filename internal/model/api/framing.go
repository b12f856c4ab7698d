package api

// A Framing is how an API divides a streamed reply into events.
type Framing interface {
	// ContentType returns the media type of a stream.
	ContentType() string
	// Detect reports whether a body is a stream. It needs the first [DetectSize] bytes.
	Detect(start []byte) bool
	NewSplitter() Splitter
	// Frame returns the frame whose Data is event.
	Frame(event []byte) Frame
	// ErrorFrame returns the frame that makes a client fail with the message.
	ErrorFrame(message string) Frame
	// Rewrap returns an edited reply in the form of the received one. It is for
	// a request that asked for a stream, and got a body that Detect rejects.
	Rewrap(received, edited []byte) []byte
}

// DetectSize is how many bytes [Framing.Detect] needs.
const DetectSize = len("event:")

// A Splitter cuts a stream into frames, in time linear in its length. The
// frames' Raw bytes, joined, are the stream.
type Splitter interface {
	// Split takes the next bytes of the stream and returns the frames that they complete.
	Split(p []byte) []Frame
	// Flush returns what is left when the stream has ended. It may be empty.
	Flush() Frame
}

// A Frame is one unit of a stream.
type Frame struct {
	Raw []byte // as it was sent
	// Data is the event as JSON, or nil if the frame has none. It includes what
	// the framing says of the event's kind, and an error has the key "error".
	Data []byte
	Idle bool // it only keeps up the connection, so no client can act on it
	Done bool // it only marks the end of the stream
}
