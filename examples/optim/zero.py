"""Trains a small network with DeepSpeed's ZeRO-Offload on two CPU ranks, and compiles nothing."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import lanewise.deepspeed

RANKS = 2
BATCH = 16
STEPS = 10
CONFIG = {
    "train_batch_size": BATCH,
    "gradient_clipping": 0.5,
    "optimizer": {"type": "AdamW", "params": {"lr": 1e-2, "weight_decay": 0.1}},
    "zero_optimization": {
        "stage": 2,
        "offload_optimizer": {"device": "cpu", "pin_memory": False},
        "reduce_bucket_size": 10_000,
        "allgather_bucket_size": 10_000,
    },
}


def make_problem() -> tuple[torch.nn.Module, torch.Tensor, torch.Tensor]:
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(19, 67), torch.nn.Tanh(), torch.nn.Linear(67, 3))
    inputs = torch.randn(BATCH, 19)
    return model, inputs, inputs[:, :3].sin()


def train(config: dict[str, Any]) -> tuple[Any, list[float]]:
    """Returns DeepSpeed's engine, and the loss of all ranks at each step."""
    import deepspeed

    lanewise.deepspeed.install()
    model, inputs, targets = make_problem()
    engine, *_ = deepspeed.initialize(model=model, config=config)
    share = slice(engine.global_rank, None, RANKS)
    losses = []
    for _ in range(STEPS):
        outputs = engine(inputs[share].to(model[0].weight.dtype))
        loss = torch.nn.functional.mse_loss(outputs.float(), targets[share])
        engine.backward(loss)
        engine.step()
        total = loss.detach().clone()
        torch.distributed.all_reduce(total)
        losses.append(total.item() / RANKS)
    return engine, losses


def launch(work: Callable[[], None]) -> None:
    """Runs `work` in each rank. The ranks meet through a file, and talk over loopback."""
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(_run_rank, (work, Path(folder, "store").as_uri()), RANKS)


def _run_rank(rank: int, work: Callable[[], None], store: str) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(RANKS))
    os.environ.update(DS_ACCELERATOR="cpu", GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(max(torch.get_num_threads() // RANKS, 1))
    import deepspeed

    # DeepSpeed would compile an all-reduce over shared memory. Without it, it uses gloo's.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    torch.distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=RANKS)
    work()
    torch.distributed.destroy_process_group()


def report() -> None:
    engine, losses = train(CONFIG)
    if engine.global_rank == 0:
        print("losses:", " ".join(f"{loss:.4f}" for loss in losses))


if __name__ == "__main__":
    launch(report)
