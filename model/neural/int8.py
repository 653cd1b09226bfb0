"""Linear layers quantised to 8-bit integers, for inference on a CPU.

torch's own dynamic quantisation uses one scale per batch, so a text's segmentation would depend on
the other texts in its batch. Here each token has its own scale, and integer sums are exact.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..native.kernels import kernel

_MAX_QUANTIZED_WEIGHT = 63  # without VNNI, a CPU adds two products in 16 bits
_MIN_RANGE = 1e-12  # avoids a division by zero for an all-zero row


def has_int8_support() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx2"))


def quantize_linear_layers(module: nn.Module) -> None:
    """Replace every `nn.Linear` inside `module` with an `Int8Linear`, in place."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantize_linear_layers(child)


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.scales = weight.abs().amax(1).clamp(min=_MIN_RANGE) / _MAX_QUANTIZED_WEIGHT
        self.quantized_weights = (weight / self.scales[:, None]).round().to(torch.int8)
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self.weight_sums = (self.quantized_weights.sum(1) * self.scales).numpy()
        self.bias = (
            np.zeros_like(self.weight_sums) if linear.bias is None else linear.bias.detach().numpy()
        )

    @cached_property
    def _packed_weights(self) -> Tensor:
        return torch.ops.onednn.qlinear_prepack(self.quantized_weights, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_packed_weights"}

    def forward(self, vectors: Tensor) -> Tensor:
        rows = vectors.float().flatten(0, -2).contiguous().numpy()
        quantized, minima, row_scales = _quantize_rows(rows)
        # The scale is 1 and the zero point 0, because `_dequantize_sums` applies those of each row.
        inputs = torch.from_numpy(quantized), 1.0, 0
        weights = self._packed_weights, self.scales, self.zero_points
        sums = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _dequantize_sums(sums.numpy(), minima, row_scales, self.weight_sums, self.bias)
        return sums.view(*vectors.shape[:-1], -1)


@kernel(fastmath=True)
def _quantize_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return uint8 rows with their minima and scales: `row ≈ minimum + scale * quantized`."""
    quantized = np.empty(rows.shape, np.uint8)
    minima, row_scales = np.empty((2, len(rows)), np.float32)
    for row in range(len(rows)):
        # The range is found on the bit patterns, because integer maxima are vectorised. The signed
        # maximum is the largest float, and the unsigned maximum is the most negative one.
        bits, max_signed, max_unsigned = rows[row].view(np.int32), np.int32(0), np.uint32(0)
        for column in range(len(bits)):
            max_signed = max(max_signed, bits[column])
            max_unsigned = max(max_unsigned, np.uint32(bits[column]))
        minimum = min(np.float32(0), np.uint32(max_unsigned).view(np.float32))
        maximum = np.int32(max_signed).view(np.float32)
        scale = max(maximum - minimum, np.float32(_MIN_RANGE)) / np.float32(255)
        minima[row], row_scales[row], inverse_scale = minimum, scale, np.float32(1) / scale
        for column in range(len(bits)):
            quantized[row, column] = np.int32(
                (rows[row, column] - minimum) * inverse_scale + np.float32(0.5)
            )
    return quantized, minima, row_scales


@kernel
def _dequantize_sums(
    sums: np.ndarray,
    minima: np.ndarray,
    row_scales: np.ndarray,
    weight_sums: np.ndarray,
    bias: np.ndarray,
) -> None:
    """Convert the products of quantised inputs to the layer's outputs, in place."""
    for row in range(len(sums)):
        minimum, scale = minima[row], row_scales[row]
        for column in range(len(bias)):
            sums[row, column] = (
                sums[row, column] * scale + minimum * weight_sums[column] + bias[column]
            )
