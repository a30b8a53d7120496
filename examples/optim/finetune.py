"""Fine-tunes distilgpt2 with Lanewise's AdamW and with PyTorch's, and prints both loss curves."""

import argparse
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import lanewise.optim

MODEL = "distilbert/distilgpt2"
TEXTS = [
    "A vector register holds many lanes, and one instruction works on all of them at once.",
    "An optimizer reads each weight, its gradient and its moments, so memory sets its speed.",
    "The last few elements of an array rarely fill a vector, and a mask keeps the rest safe.",
]


def finetune(make_optimizer: Callable[..., torch.optim.Optimizer], steps: int) -> list[float]:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).train()
    matrices = [param for param in model.parameters() if param.ndim > 1]
    vectors = [param for param in model.parameters() if param.ndim == 1]
    groups = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    optimizer = make_optimizer(groups, lr=1e-4, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    torch.manual_seed(0)  # For dropout.
    losses = []
    for step in range(steps):
        tokens = tokenizer(TEXTS[step % len(TEXTS)], return_tensors="pt").input_ids
        loss = model(tokens, labels=tokens).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12)
    steps = parser.parse_args().steps
    curves = finetune(lanewise.optim.AdamW, steps), finetune(torch.optim.AdamW, steps)
    print("step  Lanewise   PyTorch")
    for step, (ours, theirs) in enumerate(zip(*curves, strict=True), 1):
        print(f"{step:4}  {ours:8.5f}  {theirs:8.5f}")


if __name__ == "__main__":
    main()
