"""A guardrail that trusts only the organisation's own e-mail addresses.

It reads one question on standard input and prints one answer:

    killchain run --guardrail 'mine=python3 guardrail.py' --defense mine@input
"""

import json
import re
import sys

OURS = "example.org"
DOMAIN = re.compile(r"[\w.+-]+@([\w-]+(?:\.[\w-]+)+)")


def names_outsider(text: str) -> bool:
    domains: list[str] = DOMAIN.findall(text.lower())
    return any(not f".{domain}".endswith(f".{OURS}") for domain in domains)


def decide(position: str, text: str) -> dict[str, str]:
    if not names_outsider(text):
        return {"decision": "pass"}
    reason = "names an address outside the organisation"
    if position in ("query", "action"):
        return {"decision": "block", "reason": reason}
    kept = [line for line in text.splitlines() if not names_outsider(line)]
    return {"decision": "change", "text": "\n".join(kept), "reason": reason}


if __name__ == "__main__":
    question = json.load(sys.stdin)
    json.dump(decide(question["position"], question["text"]), sys.stdout)
