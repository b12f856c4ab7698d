"""Read a model as Hugging Face publishes it, without PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """Yield each tensor of the folder's safetensors files, one in memory at a time."""
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            header.pop("__metadata__", None)
            base = file.tell()
            for name, info in header.items():
                start, end = info["data_offsets"]
                file.seek(base + start)
                yield name, decode(file.read(end - start), info["dtype"]).reshape(info["shape"])


def decode(data: bytes, dtype: str) -> Tensor:
    if dtype == "BF16":  # NumPy has no such type; it is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, {"F16": "<f2", "F32": "<f4"}[dtype]).astype(np.float32)
