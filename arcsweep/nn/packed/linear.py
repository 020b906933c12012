"""A linear layer in 8-bit integers, as ONNX Runtime is to compute it."""

import torch
from torch import Tensor, nn

# Weights have 7 bits. Without the VNNI instructions, an x86 processor adds pairs of products in 16 bits, and larger
# weights would overflow them.
WEIGHT_LIMIT = 63
INPUT_LIMIT = 127
INPUT_ZERO = 128  # Inputs are unsigned.
OUTLIERS = 8  # So many of a layer's inputs stay in float32.
# The buffers of an `IntegerLinear` that stand for its weights, which are the arguments of `restored_weight`.
WEIGHT_BUFFERS = ("integers", "scales", "outliers", "outlier_weights", "is_rounded")


class IntegerLinear(nn.Module):
    """Takes the place of an `nn.Linear` when an encoder is exported. It computes nothing in torch.

    A few of an encoder's units are always far larger than the rest, which rounding would then wipe out. So those
    *outliers* are multiplied in float32 (Dettmers et al. 2022). Each piece's other inputs are scaled to fill the 8 bits
    by themselves, so that its outputs do not depend on the pieces beside it in a batch.

    Attributes:
        integers: (inputs, outputs). The weights, which are 0 for the outliers.
        scales: (outputs,). What each output's integers are multiplied by.
        outliers: (OUTLIERS,). Their places among the inputs.
        outlier_weights: (OUTLIERS, outputs).
        is_rounded: (inputs,). It is 0 for the outliers, and otherwise 1.
        bias: (outputs,), or None.
    """

    def __init__(self, layer: nn.Linear, input_sizes: Tensor) -> None:
        """Quantise a layer, given the (inputs,) usual size of each of its inputs."""
        super().__init__()
        self.outliers = nn.Buffer(input_sizes.argsort(descending=True)[:OUTLIERS].sort().values)
        self.outlier_weights = nn.Buffer(layer.weight.detach()[:, self.outliers].T.contiguous())
        self.is_rounded = nn.Buffer(torch.ones_like(input_sizes).index_fill(0, self.outliers, 0))
        weights = layer.weight.detach() * self.is_rounded
        self.scales = nn.Buffer(weights.abs().amax(1) / WEIGHT_LIMIT + 1e-30)
        self.integers = nn.Buffer(weights.div_(self.scales[:, None]).round_().to(torch.int8).T.contiguous())
        self.bias = None if layer.bias is None else nn.Buffer(layer.bias.detach().clone())

    @property
    def weight(self) -> Tensor:
        """Some models read the type of a layer's weights, to cast its input."""
        return self.scales

    def forward(self, inputs: Tensor) -> Tensor:
        ordinary = inputs * self.is_rounded
        largest = ordinary.abs().amax(-1, keepdim=True) + 1e-30
        step = torch.tensor(1 / INPUT_LIMIT)
        zero = torch.tensor(INPUT_ZERO, dtype=torch.uint8)
        operator = torch.onnx.ops.symbolic
        rounded = operator("QuantizeLinear", [ordinary / largest, step, zero], dtype=torch.uint8, shape=inputs.shape)
        products = operator(
            "com.microsoft::MatMulIntegerToFloat",
            [rounded, self.integers, step, self.scales, zero],
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], len(self.scales)),
            version=1,
        )
        outputs = products * largest + inputs.index_select(-1, self.outliers) @ self.outlier_weights
        return outputs if self.bias is None else outputs + self.bias


def restored_weight(
    integers: Tensor, scales: Tensor, outliers: Tensor, outlier_weights: Tensor, is_rounded: Tensor
) -> Tensor:
    """Return the (outputs, inputs) weights that the buffers of an `IntegerLinear` stand for."""
    rounded = integers * scales * is_rounded[:, None]
    return rounded.index_add(0, outliers, outlier_weights).T.contiguous()
