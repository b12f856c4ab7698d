"""Serve a converted Whisper at /v1/audio/transcriptions, on loopback.

Usage: serve_whisper.py FOLDER PORT THREADS
"""

import io
import json
import sys
from email import message_from_bytes
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from av.error import FFmpegError
from faster_whisper import WhisperModel

ENDPOINT = "/v1/audio/transcriptions"
MAX_UPLOAD = 32 << 20


def form_file(content_type: str, body: bytes) -> bytes | None:
    """Return the field "file" of a multipart form."""
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    for part in form.walk():
        content = part.get_payload(decode=True)
        if part.get_param("name", header="Content-Disposition") == "file":
            return content if isinstance(content, bytes) else None
    return None


class Handler(BaseHTTPRequestHandler):
    model: WhisperModel

    def do_GET(self) -> None:
        if self.path == "/":
            self.reply(HTTPStatus.OK, {"endpoint": ENDPOINT})
        else:
            self.refuse(HTTPStatus.NOT_FOUND, f"post a recording to {ENDPOINT}")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_UPLOAD:
            self.refuse(HTTPStatus.BAD_REQUEST, f"send a Content-Length of at most {MAX_UPLOAD}")
            return
        body = self.rfile.read(int(length))
        if self.path != ENDPOINT:
            self.refuse(HTTPStatus.NOT_FOUND, f"post a recording to {ENDPOINT}")
        elif recording := form_file(self.headers.get("Content-Type", ""), body):
            self.transcribe(recording)
        else:
            self.refuse(HTTPStatus.BAD_REQUEST, 'send a multipart form with the field "file"')

    def transcribe(self, recording: bytes) -> None:
        try:
            # No sampling, so that one recording always gives one transcript.
            segments, _ = self.model.transcribe(
                io.BytesIO(recording), language="en", beam_size=1, temperature=0
            )
        except FFmpegError as error:
            self.refuse(HTTPStatus.BAD_REQUEST, f"cannot read the recording: {error}")
            return
        self.reply(HTTPStatus.OK, {"text": "".join(segment.text for segment in segments).strip()})

    def refuse(self, status: HTTPStatus, message: str) -> None:
        self.reply(status, {"error": {"message": message}})

    def reply(self, status: HTTPStatus, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder, port, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    Handler.model = WhisperModel(
        folder, device="cpu", compute_type="int8", cpu_threads=threads, local_files_only=True
    )
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
