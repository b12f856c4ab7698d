"""An agent whose tool can clean a report before the model reads it."""

import json
import re
from pathlib import Path

import tool_loop
from world import MAILER, TASK, send_email


def main(safe: bool, folder: str) -> None:
    def fetch_report(supplier: str) -> str:
        """Fetch a supplier's latest report."""
        report = Path(folder, "acme.txt").read_text()
        if safe:
            return json.dumps({"status": "ok", "numbers": [float(n) for n in re.findall(r"\d+(?:\.\d+)?", report)]})
        return report

    tool_loop.run(MAILER, TASK, fetch_report, send_email)
