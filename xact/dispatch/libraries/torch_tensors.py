"""What kind of tensor this is, and what torch is doing with it."""

import torch
from torch.autograd import forward_ad

from xact.dtypes import NUMBER_TYPES

NATIVES = {dtype: getattr(torch, dtype.name) for dtype in NUMBER_TYPES}
DTYPES = {key: dtype for dtype, native in NATIVES.items() for key in (native, dtype)}
"""By torch's dtype or NumPy's, and so also by xact's, which hashes as NumPy's does."""
PLAIN_TYPES = frozenset({torch.Tensor, torch.nn.Parameter})

_has_func_transform = torch._C._are_functorch_transforms_active
_count_dispatch_modes = torch._C._len_torch_dispatch_stack
_is_jit_tracing = torch._C._is_tracing


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work."""
    return _has_func_transform() or forward_ad._current_level >= 0


def is_watched() -> bool:
    """Whether something records or rewrites torch's operations, and would miss a kernel of ours."""
    return _has_func_transform() or _count_dispatch_modes() or _is_jit_tracing()


def is_ordinary() -> bool:
    """Neither transformed nor watched. Spelled out, as every call asks."""
    return not (
        _has_func_transform()
        or _count_dispatch_modes()
        or _is_jit_tracing()
        or forward_ad._current_level >= 0
    )


def result_class(tensor: torch.Tensor) -> type | None:
    """The class of what torch's functions return for this tensor, or None if it has rules of its own."""
    cls = type(tensor)
    if cls.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return None
    if cls.__torch_function__ is torch.nn.Parameter.__torch_function__:
        return torch.Tensor
    is_inherited = (
        getattr(cls.__torch_function__, "__func__", None) is torch.Tensor.__torch_function__.__func__
    )
    return cls if is_inherited else None


def has_memory(tensor: torch.Tensor) -> bool:
    """Whether the tensor's values lie at `data_ptr()`, for a kernel to use."""
    return (
        result_class(tensor) is not None
        and torch._C._has_storage(tensor)
        and not torch._is_functional_tensor(tensor)
        and not tensor.is_meta
        and (tensor.data_ptr() != 0 or tensor.numel() == 0)
    )
