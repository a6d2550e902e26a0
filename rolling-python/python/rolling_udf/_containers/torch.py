"""torch tensors, on the host or on torch's current CUDA stream. No gradient flows through a result."""

from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack, to_dlpack

from .._exact import EXACT_IN_FLOAT64
from .base import Container, DType, Loan
from .gpu import GpuArray
from .numpy import Array

_NAMES = "bool float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
_TO_TORCH = {np.dtype(name): getattr(torch, name) for name in _NAMES.split() if hasattr(torch, name)}
_TO_NUMPY = {own: dtype for dtype, own in _TO_TORCH.items()}


def _public_stream(ordinal: int) -> int:
    return int(torch.cuda.current_stream(ordinal).cuda_stream)


# The public function builds a Stream object, which is a large part of a small call.
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream)


def adapt(tensor: Any) -> Container:
    if tensor.ndim != 1:
        raise ValueError(f"a column has one dimension, not {tensor.ndim}")
    if tensor.requires_grad or tensor.is_neg():
        tensor = tensor.detach().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    if tensor.dtype not in _TO_NUMPY or tensor.layout != torch.strided:
        raise TypeError(f"a column must be a dense tensor of booleans, integers or floats, not of {tensor.dtype}")
    return CudaTensor(tensor) if tensor.is_cuda else HostTensor(tensor.numpy())


class HostTensor(Array):
    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        return torch.from_numpy(super().wrap(result, dtype, fill, rows))


class CudaTensor(GpuArray):
    def __init__(self, tensor: Any) -> None:
        ordinal = tensor.get_device()
        # torch never destroys the streams that it makes, so nothing has to keep this one alive.
        self.place = ("gpu", ordinal, _current_stream(ordinal), None)
        self.tensor, self.dtype = tensor, _TO_NUMPY[tensor.dtype]

    def lend(self, dtype: DType) -> Loan:
        tensor = self.tensor if dtype == self.dtype else self.tensor.to(_TO_TORCH[dtype])
        # A torch bool may be any byte, and a Rust one may not.
        tensor = tensor.view(torch.uint8) != 0 if dtype.kind == "b" else tensor
        return "dlpack", to_dlpack(tensor.contiguous())

    def large_integers(self) -> Any:
        # torch cannot index a tensor of uint64.
        large = self.tensor.double().abs() >= EXACT_IN_FLOAT64
        return self.tensor.view(torch.int64)[large].cpu().numpy().view(self.dtype)

    def adopt(self, result: Any) -> Any:
        return from_dlpack(result.__dlpack__())

    def bit_masks(self) -> Any:
        return torch.tensor([1 << bit for bit in range(8)], dtype=torch.uint8, device=self.tensor.device)

    def put(self, values: Any, where: Any, fill: Any) -> None:
        if _TO_NUMPY[values.dtype] == np.uint64:
            # torch cannot fill a tensor of uint64, so the same bits are written as an int64.
            values, fill = values.view(torch.int64), int(np.uint64(fill).astype(np.int64))
        values.masked_fill_(where, fill)
