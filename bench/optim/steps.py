"""Times optimizer steps beside DeepSpeed's own ops and PyTorch's fused optimizers.

The first run compiles DeepSpeed's ops. docs/optimizers.md has the method and the results.
"""

import argparse
from functools import cache, partial
from typing import Any

import cpuinfo
import torch
from deepspeed.ops.adagrad import DeepSpeedCPUAdagrad
from deepspeed.ops.adam import DeepSpeedCPUAdam
from deepspeed.ops.lion import DeepSpeedCPULion
from torch import Tensor

import lanewise as lw
import lanewise.deepspeed
from bench.optim.timing import Work, medians, report, use_threads
from lanewise import optim
from lanewise.optim import _calls

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
PAIRS = ["f32/f32", "f16/f32", "bf16/f32", "f16/f16", "bf16/bf16"]
DEEPSPEED = {"AdamW": DeepSpeedCPUAdam, "Adagrad": DeepSpeedCPUAdagrad, "Lion": DeepSpeedCPULion}
LOSS_SCALE = 1024.0
MAX_NORM = 1.0

cpuinfo.get_cpu_info = cache(cpuinfo.get_cpu_info)  # DeepSpeed asks for each optimizer, slowly.


def make_parameter(size: int, dtype: torch.dtype) -> Tensor:
    """Its gradients keep the moments clear of subnormals, even in f16."""
    param = torch.nn.Parameter(torch.randn(min(size, 1 << 16)).to(dtype).repeat(-(-size >> 16)))
    param.grad = param.detach().abs().add_(1)
    return param


def on_our_op(name: str, optimizer: Any) -> Any:
    """What install() does, for one of DeepSpeed's optimizers alone."""
    if name == "AdamW":
        optimizer.ds_opt_adam = lanewise.deepspeed.CpuAdam()
        optimizer.ds_opt_adam.create_adam(optimizer.opt_id, 0, 0, 0, 0, 0, True, False)
    elif name == "Adagrad":
        optimizer.ds_opt_adagrad = lanewise.deepspeed.CpuAdagrad()
    else:
        optimizer.ds_opt_lion = lanewise.deepspeed.CpuLion()
    return optimizer


def contenders(name: str, params: list[Tensor], state_dtype: torch.dtype) -> dict[str, Work]:
    """Steps on the same parameters and gradients."""
    options: dict[str, Any] = {"lr": 1e-5, "weight_decay": 0.01}
    if name == "SGD":
        options["momentum"] = 0.9
    steps = {"lanewise": getattr(optim, name)(params, **options, state_dtype=state_dtype).step}
    if name in DEEPSPEED:
        wide = state_dtype == torch.float32
        make = partial(DEEPSPEED[name], params, **options, fp32_optimizer_states=wide)
        steps["lanewise in deepspeed"] = on_our_op(name, make()).step
        steps["deepspeed"] = make().step
    if name != "Lion" and state_dtype == params[0].dtype:
        steps["pytorch"] = getattr(torch.optim, name)(params, **options, fused=True).step
    return steps


def plain(args: argparse.Namespace) -> None:
    for pair in args.pairs:
        dtype, state_dtype = (TYPES[part] for part in pair.split("/"))
        if args.optimizer == "SGD" and dtype != state_dtype:
            continue  # No peer has it.
        for power in args.sizes:
            params = [make_parameter(1 << power, dtype) for _ in range(args.tensors)]
            steps = contenders(args.optimizer, params, state_dtype)
            for threads in args.threads:
                use_threads(threads)
                report(f"{pair} {args.tensors} x 2^{power}, {threads} threads", medians(steps))


def loop(args: argparse.Namespace) -> None:
    """Each step follows a forward and a backward pass, so PyTorch's threads are awake."""
    for width in (128, 512, 1024):
        model = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0)
        inputs = torch.randn(32, 1, width)
        steps = contenders(args.optimizer, list(model.parameters()), torch.float32)
        steps["lanewise on its own pool"] = partial(without_openmp, steps["lanewise"])
        size = sum(param.numel() for param in model.parameters())
        for threads in args.threads:
            use_threads(threads)
            seconds = medians(steps, 31, 0.02, partial(backward, model, inputs))
            report(f"{size} parameters, {threads} threads", seconds)


def backward(model: torch.nn.Module, inputs: Tensor) -> None:
    model.zero_grad(set_to_none=False)
    (model(inputs) * inputs).sum().backward()


def without_openmp(step: Work) -> None:
    openmp, _calls._OPENMP = _calls._OPENMP, None
    step()
    _calls._OPENMP = openmp


class Separate:
    """The mixed-precision step as PyTorch operations around an f32 optimizer."""

    def __init__(self, param: Tensor) -> None:
        self.weight, self.grad = param.detach(), param.grad
        self.master = torch.nn.Parameter(self.weight.float())
        self.master.grad = torch.zeros_like(self.master)
        self.pytorch = torch.optim.AdamW([self.master], fused=True)
        self.deepspeed = DeepSpeedCPUAdam([self.master], weight_decay=0.01)

    def usual(self, optimizer: torch.optim.Optimizer) -> None:
        """As PyTorch's recipe for mixed precision has it: unscale and check, clip, step."""
        found, inverse = torch.zeros(()), torch.tensor(1 / LOSS_SCALE)
        self.master.grad.copy_(self.grad)
        torch._amp_foreach_non_finite_check_and_unscale_([self.master.grad], found, inverse)
        torch.nn.utils.clip_grad_norm_(self.master, MAX_NORM)
        if not found:
            optimizer.step()
            self.weight.copy_(self.master.detach())

    def tuned(self, optimizer: torch.optim.Optimizer) -> None:
        """In the fewest passes: the norm is the check, and the optimizer does the scaling."""
        grad = self.master.grad.copy_(self.grad)
        norm = grad.dot(grad).sqrt() / LOSS_SCALE
        if not norm.isfinite():
            return
        factor = (MAX_NORM / (norm + 1e-6)).clamp(max=1) / LOSS_SCALE
        if optimizer is self.pytorch:
            optimizer.grad_scale = 1 / factor
            optimizer.step()
            del optimizer.grad_scale
        elif self.weight.dtype == torch.bfloat16 and optimizer.copy_supported():
            hooks = (len(grad), lambda *_: self.weight, lambda *_: None)
            optimizer.step(grad_scale=factor.item(), bf16_copy=hooks)
            return
        else:
            optimizer.step(grad_scale=factor.item())
        self.weight.copy_(self.master.detach())


STREAMS = lw.compile("""
@kernel(P=[f16, bf16])
def read(g: P[...], total: Out[f32]):
    total = sum(g, over=...)

@kernel(P=[f16, bf16])
def update(p: InOut[P[...]], g: P[...], m: InOut[f32[...]], v: InOut[f32[...]],
           master: InOut[f32[...]], zero: float):
    p += zero * g
    m += zero
    v += zero
    master += zero
""")


def stream(optimizer: optim.AdamW, param: Tensor) -> None:
    """Moves the bytes of the fused step's two passes, with next to no arithmetic."""
    state = optimizer.state[param]
    arrays = (state[name] for name in ("exp_avg", "exp_avg_sq", "master"))
    STREAMS.read(param.grad)
    STREAMS.update(param.detach(), param.grad, *arrays, 0.0)


def mixed(args: argparse.Namespace) -> None:
    for name in args.types:
        param = make_parameter(1 << max(args.sizes), TYPES[name])
        fused = optim.AdamW([param], mixed_precision=True, max_grad_norm=MAX_NORM)
        peer = Separate(param)
        steps: dict[str, Work] = {"lanewise": partial(fused.step, loss_scale=LOSS_SCALE)}
        steps["lanewise only streaming"] = partial(stream, fused, param)
        for recipe in (peer.usual, peer.tuned):
            steps[f"{recipe.__name__} pytorch"] = partial(recipe, peer.pytorch)
            steps[f"{recipe.__name__} deepspeed"] = partial(recipe, peer.deepspeed)
        for threads in args.threads:
            use_threads(threads)
            report(f"{name} 2^{max(args.sizes)}, {threads} threads", medians(steps, rounds=5))


def main() -> None:
    cases = {"plain": plain, "loop": loop, "mixed": mixed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--optimizer", choices=[*DEEPSPEED, "SGD"], default="AdamW")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 15, 20, 25], help="as log2")
    parser.add_argument("--tensors", type=int, default=1, help="of each size")
    parser.add_argument("--pairs", nargs="+", choices=PAIRS, default=PAIRS, help="for plain")
    parser.add_argument("--types", nargs="+", choices=["f16", "bf16"], default=["f16", "bf16"])
    args = parser.parse_args()
    cases[args.case](args)


if __name__ == "__main__":
    main()
