"""Run by deepspeed_test.py: compares the training of examples/optim/zero.py with one process."""

import copy

import torch
import zero
from deepspeed.utils import safe_get_full_fp32_param

from lanewise import optim

CASES = [
    ("AdamW", torch.optim.AdamW, 2, False),
    ("AdamW", torch.optim.AdamW, 3, False),
    ("Adagrad", torch.optim.Adagrad, 1, False),
    ("Lion", optim.Lion, 2, False),
    ("AdamW", torch.optim.AdamW, 2, True),
]


def train_alone(kind, config):
    model, inputs, targets = zero.make_problem()
    optimizer = kind(model.parameters(), **config["optimizer"]["params"])
    losses = []
    for _ in range(zero.STEPS):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), config["gradient_clipping"])
        optimizer.step()
        losses.append(loss.item())
    return [p.detach() for p in model.parameters()], losses


def check():
    for name, kind, stage, bf16 in CASES:
        config = copy.deepcopy(zero.CONFIG)
        config["optimizer"]["type"] = name
        if name == "Lion":
            config["optimizer"]["params"]["betas"] = (0.9, 0.99)
        config["zero_optimization"]["stage"] = stage
        config["bf16"] = {"enabled": bf16}
        weights, losses = train_alone(kind, config)
        engine, zero_losses = zero.train(config)

        (op,) = (v for k, v in vars(engine.basic_optimizer).items() if k.startswith("ds_opt_"))
        assert type(op).__module__ == "lanewise.deepspeed"
        assert zero_losses[-1] < zero_losses[0] / 2
        if bf16:
            torch.testing.assert_close(zero_losses, losses, rtol=0, atol=losses[0] * 2**-7)
        else:
            torch.testing.assert_close(zero_losses, losses, rtol=1e-4, atol=0)
            gathered = [safe_get_full_fp32_param(p).detach() for p in engine.module.parameters()]
            torch.testing.assert_close(gathered, weights)
        print(f"ZeRO matches: {name}, stage {stage}, {bf16=}", flush=True)


if __name__ == "__main__":
    zero.launch(check)
