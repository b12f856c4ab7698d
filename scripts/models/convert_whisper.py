"""Convert a Whisper model to a CTranslate2 folder, with 8-bit weights.

Usage: convert_whisper.py FOLDER OUTPUT
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec

from weights import Tensor, read_json, tensors

Weights = dict[str, Tensor]


def set_linear(spec: Any, weights: Weights, *names: str) -> None:
    """Fill one linear layer from the named ones, stacked. Whisper's keys have no bias."""
    matrices = [weights[f"{name}.weight"] for name in names]
    biases = [
        weights.get(f"{name}.bias", np.zeros(len(matrix), np.float32))
        for name, matrix in zip(names, matrices, strict=True)
    ]
    spec.weight, spec.bias = np.concatenate(matrices), np.concatenate(biases)


def set_norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def set_attention(spec: Any, weights: Weights, name: str, *groups: str) -> None:
    """Fill an attention block. Each group, such as "kv", is the projections fused in one layer."""
    for linear, group in zip(spec.linear, groups, strict=False):
        set_linear(linear, weights, *(f"{name}.{part}_proj" for part in group))
    set_linear(spec.linear[-1], weights, f"{name}.out_proj")
    set_norm(spec.layer_norm, weights, f"{name}_layer_norm")


def set_stack(spec: Any, weights: Weights, name: str) -> None:
    """Fill what the encoder and the decoder have in common."""
    spec.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
    set_norm(spec.layer_norm, weights, f"{name}.layer_norm")
    for i, layer in enumerate(spec.layer):
        prefix = f"{name}.layers.{i}"
        set_attention(layer.self_attention, weights, f"{prefix}.self_attn", "qkv")
        set_linear(layer.ffn.linear_0, weights, f"{prefix}.fc1")
        set_linear(layer.ffn.linear_1, weights, f"{prefix}.fc2")
        set_norm(layer.ffn.layer_norm, weights, f"{prefix}.final_layer_norm")


def vocabulary(folder: Path) -> list[str]:
    tokenizer = read_json(folder / "tokenizer.json")
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    return sorted(ids, key=ids.__getitem__)


def convert(folder: Path, output: Path) -> None:
    config = read_json(folder / "config.json")
    weights = {name.removeprefix("model."): weight for name, weight in tensors(folder)}
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )

    set_stack(spec.encoder, weights, "encoder")
    set_linear(spec.encoder.conv1, weights, "encoder.conv1")
    set_linear(spec.encoder.conv2, weights, "encoder.conv2")

    set_stack(spec.decoder, weights, "decoder")
    for i, layer in enumerate(spec.decoder.layer):
        set_attention(layer.attention, weights, f"decoder.layers.{i}.encoder_attn", "q", "kv")
    spec.decoder.embeddings.weight = weights["decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]

    generation = read_json(folder / "generation_config.json")
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.register_vocabulary(vocabulary(folder))

    spec.validate()
    spec.optimize(quantization="int8")
    output.mkdir(parents=True, exist_ok=True)
    spec.save(str(output))
    shutil.copy(folder / "tokenizer.json", output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
