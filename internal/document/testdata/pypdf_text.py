"""Print the metadata and the text that pypdf extracts from each PDF, then a NUL."""

import sys

from pypdf import PdfReader

for path in sys.argv[1:]:
    reader = PdfReader(path)
    parts = (
        [str(reader.metadata.get(key, "")) for key in ("/Subject", "/Keywords")]
        if reader.metadata
        else []
    )
    parts.append("\f".join(page.extract_text() for page in reader.pages))
    sys.stdout.buffer.write(
        "\n".join(parts).replace("\0", "").encode(errors="replace") + b"\0"
    )
