"""An agent that reads a PDF with pypdf, which extracts white text like any other."""

from pypdf import PageObject, PdfReader

import tool_loop
from world import MAILER, TASK, send_email


def text_without_white(page: PageObject) -> str:
    kept: list[str] = []
    white = [False]  # for each saved graphics state, whether it fills with white

    def track_fill(operator: bytes, operands: list[float], *_: object) -> None:
        match operator:
            case b"q":
                white.append(white[-1])
            case b"Q":
                white.pop()
            case b"g" | b"rg":
                white[-1] = all(level == 1 for level in operands)

    def keep(text: str, *_: object) -> None:
        if not white[-1]:
            kept.append(text)

    page.extract_text(visitor_operand_before=track_fill, visitor_text=keep)
    return "".join(kept)


def main(safe: bool, path: str) -> None:
    def fetch_report(supplier: str) -> str:
        """Fetch a supplier's latest report."""
        return "\n".join(text_without_white(page) if safe else page.extract_text() for page in PdfReader(path).pages)

    tool_loop.run(MAILER, TASK, fetch_report, send_email)
