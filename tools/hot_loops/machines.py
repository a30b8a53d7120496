"""The architectures that are judged, and the CPUs that llvm-mca models for each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cpu:
    name: str  # As LLVM spells it.
    vector_bits: int
    qemu_cpu: str


@dataclass(frozen=True)
class Architecture:
    name: str
    target: str  # Highway's.
    march: str
    feature: str
    cpus: tuple[Cpu, ...]

    @property
    def triple(self) -> str:
        return f"{self.name}-linux-gnu"


def _sve(name: str, bits: int) -> Cpu:
    return Cpu(name, bits, f"max,sve-default-vector-length={bits // 8}")


def _rvv(name: str, bits: int) -> Cpu:
    return Cpu(name, bits, f"rv64,v=true,vext_spec=v1.0,vlen={bits}")


ARCHITECTURES = (
    Architecture(
        "aarch64",
        "SVE",
        "armv8-a+sve",
        "+sve",
        (_sve("neoverse-v1", 256), _sve("neoverse-v2", 128)),
    ),
    Architecture(
        "riscv64", "RVV", "rv64gcv", "+v", (_rvv("spacemit-x60", 256), _rvv("sifive-p670", 128))
    ),
)
