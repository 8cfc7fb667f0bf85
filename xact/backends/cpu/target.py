"""The processor that code is generated for, which `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` can change."""

from functools import cache
from typing import NamedTuple

from llvmlite import binding
from numba.core.codegen import JITCPUCodegen


class Target(NamedTuple):
    triple: str
    features: frozenset[str]

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def avx512(self) -> bool:
        return {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= self.features

    @property
    def avx2(self) -> bool:
        return "avx2" in self.features

    @property
    def register_bytes(self) -> int:
        return 64 if self.avx512 else 32 if self.avx2 else 16

    @property
    def native(self) -> frozenset[str]:
        """The primitives with an instruction of their own, for `to_primitives`."""
        present = {"scale": self.avx512, "float16": "f16c" in self.features or self.is_arm}
        return frozenset(name for name, found in present.items() if found)

    def has_masked_access(self, itemsize: int) -> bool:
        return self.avx512 or (self.avx2 and itemsize >= 4)


@cache
def host_target() -> Target:
    features = JITCPUCodegen("xact").magic_tuple()[2].split(",")
    return Target(binding.get_process_triple(), frozenset(name[1:] for name in features if name[:1] == "+"))
