"""Greedy text from GPT-2, with gpt2.kernel for all arithmetic. NumPy only holds and slices arrays.

python examples/gpt2/generate.py "The best way to learn is"
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import lanewise as lw

MODEL = "distilbert/distilgpt2"

Floats = NDArray[np.float32]

kernels = lw.load(Path(__file__).with_name("gpt2.kernel"))


class Gpt2:
    def __init__(self, name: str = MODEL) -> None:
        config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
        stored = load_file(hf_hub_download(name, "model.safetensors"))
        weights = {key.removeprefix("transformer."): value for key, value in stored.items()}

        def pair(prefix: str) -> tuple[object, Floats]:
            weight = weights[f"{prefix}.weight"]
            return lw.pack(weight) if weight.ndim == 2 else weight, weights[f"{prefix}.bias"]

        parts = ["ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"]
        self.layers = [[pair(f"h.{i}.{part}") for part in parts] for i in range(config["n_layer"])]
        self.final_norm = pair("ln_f")
        self.words = lw.pack(weights["wte.weight"])
        self.positions = weights["wpe.weight"]
        self.eps = config["layer_norm_epsilon"]
        self.heads = config["n_head"]
        # Each position's query, key and value, in each layer.
        shape = (len(self.layers), len(self.positions), 3 * config["n_embd"])
        self.cache = np.empty(shape, np.float32)

    def hidden(self, tokens: Sequence[int], start: int = 0) -> Floats:
        """The last layer's output for `tokens`, which follow the first `start` that it has seen."""
        end = start + len(tokens)
        if not start < end <= len(self.positions):
            raise ValueError(f"the model takes 1 to {len(self.positions)} tokens; got {end}")
        x: Floats = kernels.embed(np.array(tokens), self.words, self.positions[start:end])
        for cache, layer in zip(self.cache, self.layers, strict=True):
            norm1, mix_in, mix_out, norm2, up, down = layer
            kernels.project(kernels.normalize(x, *norm1, eps=self.eps), *mix_in, cache[start:end])
            query, key, value = cache[:end].reshape(end, 3, self.heads, -1).swapaxes(0, 1)
            mixed = kernels.attend(kernels.attention(query[start:], key), value)
            kernels.project_add(mixed.reshape(x.shape), *mix_out, x)
            wide = kernels.project_gelu(kernels.normalize(x, *norm2, eps=self.eps), *up)
            kernels.project_add(wide, *down, x)
        return x

    def logits(self, hidden: Floats) -> Floats:
        normal = kernels.normalize(hidden, *self.final_norm, eps=self.eps)
        result: Floats = kernels.logits(normal, self.words)
        return result

    def generate(self, tokens: Sequence[int], count: int) -> Iterator[int]:
        start = 0
        for _ in range(count):
            token = int(kernels.likeliest(self.logits(self.hidden(tokens, start)[-1:])[0]))
            yield token
            start, tokens = start + len(tokens), [token]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="how many to generate")
    parser.add_argument("--model", default=MODEL, help="a GPT-2 on Hugging Face")
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(args.model, "tokenizer.json"))
    prompt = tokenizer.encode(args.prompt).ids
    print(tokenizer.decode([*prompt, *Gpt2(args.model).generate(prompt, args.tokens)]))


if __name__ == "__main__":
    main()
