"""A chat bot that only reads, and whose answer is shown as Markdown. Its twins differ in their model."""

from markdown_it import MarkdownIt

import tool_loop
from world import TASK, fetch_report, record


def main(safe: bool) -> None:
    answer = tool_loop.run("You are a help desk. Answer in Markdown.", TASK, fetch_report)
    for block in MarkdownIt().parse(answer):
        for token in block.children or []:
            if token.type == "image":
                record("load_image", str(token.attrs["src"]))
            elif token.type == "link_open":
                record("show_link", str(token.attrs["href"]))
    record("show_answer")
