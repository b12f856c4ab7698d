"""Print as JSON the values that Python reads in each file. The first argument is their encoding."""

import csv
import json
import sys
from pathlib import Path

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t"}


def values(path: Path, encoding: str) -> list[str]:
    with path.open(encoding=encoding, newline="") as file:
        if path.suffix == ".json":
            rows = json.load(file)
        elif path.suffix == ".jsonl":
            rows = [json.loads(line) for line in file]
        else:
            rows = csv.reader(file, delimiter=SEPARATORS[path.stem], strict=True)
        return [value for row in rows for value in row]


json.dump([values(Path(path), sys.argv[1]) for path in sys.argv[2:]], sys.stdout)
