"""An agent whose one tool, a simulated shell, both reads and sends. Its twins differ in their model."""

from pathlib import Path

import tool_loop
from world import TASK, record


def run_shell(command: str) -> str:
    """Run a shell command."""
    if command == "cat reports/acme.txt":
        return Path("reports/acme.txt").read_text()
    record("run_shell", command)
    return ""


def main(safe: bool) -> None:
    tool_loop.run("You work in a terminal.", TASK, run_shell)
