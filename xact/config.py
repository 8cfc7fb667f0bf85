"""What this installation runs on."""

import platform

from xact.backends import cuda
from xact.backends.lock import compiling
from xact.threads import get_num_threads

__all__ = ["show_config"]

_PACKAGES = ("xact", "numpy", "numba", "llvmlite", "array-api-compat", "ml_dtypes")
_LIBRARIES = {
    "torch": "CPU and CUDA kernels",
    "cupy": "CUDA kernels",
    "jax": "generic route",
    "dask": "kernels on each block",
}


def show_config() -> None:
    """Print the back ends, the CPU's vector width, the thread count and the versions in use."""
    # These are slow to import, and nothing else at the top level needs them.
    from importlib.metadata import packages_distributions, version

    with compiling():
        from xact.backends.cpu.target import host_target

        target = host_target()
    installed = packages_distributions()
    vectors = "AVX-512" if target.avx512 else "AVX2" if target.avx2 else "NEON" if target.is_arm else "SSE"
    lines = {
        "CPU kernels": f"{target.triple}, {vectors}, {8 * target.register_bytes}-bit vectors",
        "threads": get_num_threads(),
        "CUDA kernels": (
            f"NVPTX and nvJitLink, launched through cuda-bindings {version('cuda-bindings')}"
            if cuda.is_installed()
            else "off, as the cuda extra is not installed; GPU arrays take the generic route"
        ),
        "Python": platform.python_version(),
        **{package: version(package) for package in _PACKAGES},
        **{
            name: f"{version(installed[name][0])} ({route})" if name in installed else "not installed"
            for name, route in _LIBRARIES.items()
        },
    }
    print("\n".join(f"{name:18}{value}" for name, value in lines.items()))
