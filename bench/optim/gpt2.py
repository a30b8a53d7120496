"""Times distilgpt2 in examples/gpt2/ beside transformers on PyTorch, in f32, for one sequence."""

import runpy
import time
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from bench.optim.timing import medians, report, use_threads

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/gpt2/generate.py"))
OURS = EXAMPLE["Gpt2"]()
THEIRS = AutoModelForCausalLM.from_pretrained(EXAMPLE["MODEL"]).eval()


def with_lanewise(prompt: list[int], count: int) -> list[int]:
    return list(OURS.generate(prompt, count))


def with_pytorch(prompt: list[int], count: int) -> list[int]:
    """A bare loop, which is cheaper than `generate`."""
    tokens, cache, made = torch.tensor([prompt]), None, []
    with torch.inference_mode():
        for _ in range(count):
            output = THEIRS(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
            tokens, cache = output.logits.argmax(-1), output.past_key_values
            made.append(int(tokens))
    return made


def main() -> None:
    for threads in (1, 2):
        use_threads(threads)
        for length, count in ((32, 1), (256, 1), (1, 16)):
            prompt = list(range(1000, 1000 + length))
            contenders = {
                "lanewise": partial(with_lanewise, prompt, count),
                "pytorch": partial(with_pytorch, prompt, count),
            }
            # The pause lets the other's threads stop spinning.
            seconds = medians(contenders, rounds=5, before=partial(time.sleep, 0.25))
            report(f"{length} in, {count} out, {threads} threads", seconds)


if __name__ == "__main__":
    main()
