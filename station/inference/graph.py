"""A member as ONNX operators, read straight from its flat array, so that using a model needs no torch.

BatchNorm is folded into the convolutions. In 8 bits, its scale and shift also tell how large each map can get.
"""

import zlib
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from common.errors import InputError
from common.model.file import ModelCard
from common.model.front_end import COLUMNS, DETAILS, SHAPE
from common.model.layout import (
    BATCH_NORM_EPSILON,
    DETAIL_STAGE,
    POOL_SIZE,
    POOL_STRIDE,
    Layer,
    ResidualBlock,
    Traced,
    resnet18,
    slots,
)

INPUT, DETAILS_INPUT = "pictures", "details"
OPSET, IR_VERSION = 18, 9
HIGHEST_WEIGHT = 63  # Seven bits: without VNNI, the sum of two products with eight would overflow.
DEVIATIONS = 12  # of a BatchNorm's output that 8 bits make room for
INPUT_RANGE = (-3.0, 6.0)
LARGEST_GRAPH_BYTES = 2**26
PLAIN_ATTRIBUTES = [getattr(AttributeProto, kind) for kind in ("FLOAT", "FLOATS", "INT", "INTS", "STRING", "TENSOR")]


class Map(NamedTuple):
    name: str
    columns: int
    reach: float  # the largest magnitude expected


@dataclass
class Graph:
    int8: bool = False
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def add(self, operator: str, *inputs: str | np.ndarray, name: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operator, names, [name or f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def features(self, flat: np.ndarray, card: ModelCard) -> str:
        """Add a member up to its last layer, and return the name of what comes out."""
        if card.network:
            return self._traced(flat, card.network)
        resnet = resnet18(card.width)
        maps = self._convolved(Map(self._rounded(INPUT, *INPUT_RANGE), COLUMNS, 0), resnet.stem, flat, relu=True)
        pool: dict[str, Any] = {
            "kernel_shape": [POOL_SIZE] * 2,
            "strides": [POOL_STRIDE] * 2,
            "pads": [POOL_SIZE // 2] * 4,
        }
        pooled = self._rounded(self.add("MaxPool", maps.name, **pool), 0, maps.reach)
        maps = maps._replace(name=pooled, columns=maps.columns // POOL_STRIDE)
        for number, stage in enumerate(resnet.stages):
            if card.details and number == DETAIL_STAGE:
                maps = self._with_details(maps, flat[card.detail_weights].reshape(-1, card.details))
            for block in stage:
                maps = self._block(maps, block, flat)
        return self.add("ReduceMean", maps.name, np.array([2, 3]), keepdims=0)

    def model(self, outputs: dict[str, int]) -> ModelProto:
        """`outputs` names the values to be given, each (snapshots, so many)."""

        def declared(name: str, *shape: int) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["snapshots", *shape])

        ends = (
            [declared(INPUT, *SHAPE), declared(DETAILS_INPUT, DETAILS)],
            [declared(name, size) for name, size in outputs.items()],
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "jamwatch", *ends),
            producer_name="jamwatch",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        model.graph.initializer.extend(self.constants)
        return model

    def _traced(self, flat: np.ndarray, network: Traced) -> str:
        """The user's own network, always in floats. Its names get a prefix, so that members can share a graph."""
        body, prefix = _unpacked(network), f"member{len(self.nodes)}/"
        weights = [numpy_helper.from_array(slot.of(flat), name) for name, slot in slots(network).items()]
        used = {name for node in body.node for name in node.input}
        for tensor in (*weights, *body.initializer):
            if tensor.name in used:
                tensor.name = prefix + tensor.name
                self.constants.append(tensor)
        for node in body.node:
            node.name = ""
            for names in (node.input, node.output):
                names[:] = [name if name in ("", INPUT) else prefix + name for name in names]
            self.nodes.append(node)
        return prefix + body.output[0].name

    def _with_details(self, maps: Map, weights: np.ndarray) -> Map:
        shift = self.add("Unsqueeze", self.add("Gemm", DETAILS_INPUT, weights, transB=1), np.array([2, 3]))
        most = float(np.abs(weights).sum(axis=1).max())
        total = self._rounded(self.add("Add", maps.name, shift), -most, maps.reach + most)
        return maps._replace(name=total, reach=maps.reach + most)

    def _block(self, maps: Map, block: ResidualBlock, flat: np.ndarray) -> Map:
        branch = self._convolved(self._convolved(maps, block.first, flat, relu=True), block.second, flat)
        shortcut = self._convolved(maps, block.shortcut, flat) if block.shortcut else maps
        reach = float(np.hypot(branch.reach, shortcut.reach))
        total = self.add("Relu", self.add("Add", branch.name, shortcut.name))
        return branch._replace(name=self._rounded(total, 0, reach), reach=reach)

    def _convolved(self, maps: Map, layer: Layer, flat: np.ndarray, relu: bool = False) -> Map:
        size, stride = layer.size, layer.stride
        kernel = flat[layer.kernel].reshape(layer.rows, layer.inputs, size, size)
        scale, shift, mean, variance = flat[layer.batch_norm].reshape(4, layer.rows)
        columns, pads = -(-maps.columns // stride), [size // 2] * 4
        if columns == 1:  # The other taps would meet only padding.
            kernel, pads[1::2] = kernel[..., size // 2 : size // 2 + maps.columns], (0, 0)
        gain = scale / np.sqrt(variance + BATCH_NORM_EPSILON)
        kernel, bias = kernel * gain[:, None, None, None], shift - mean * gain
        name = self.add("Conv", maps.name, self._kernel(kernel), bias, strides=[stride] * 2, pads=pads)
        reach = float(np.max(np.abs(shift) + DEVIATIONS * np.abs(scale))) + 1e-6
        name = self._rounded(self.add("Relu", name), 0, reach) if relu else self._rounded(name, -reach, reach)
        return Map(name, columns, reach)

    def _kernel(self, kernel: np.ndarray) -> str | np.ndarray:
        if not self.int8:
            return kernel
        step = np.abs(kernel).max(axis=(1, 2, 3)) / HIGHEST_WEIGHT + np.float32(1e-7)
        levels = np.rint(kernel / step[:, None, None, None]).astype(np.int8)
        return self.add("DequantizeLinear", levels, step, np.zeros(len(step), np.int8), axis=0)

    def _rounded(self, name: str, lowest: float, highest: float) -> str:
        """ONNX Runtime computes in integers whatever lies between two such roundings."""
        if not self.int8:
            return name
        step = (highest - lowest) / 255
        grid = np.array(step, np.float32), np.array(round(-lowest / step), np.uint8)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", name, *grid), *grid)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _unpacked(network: Traced) -> GraphProto:
    """A model file may come from anyone, so its graph may do plain arithmetic only: no loop, and no other file."""
    try:
        body = GraphProto.FromString(zlib.decompressobj().decompress(b64decode(network.graph), LARGEST_GRAPH_BYTES))
    except Exception as error:  # Base64, zlib and protobuf each have their own.
        raise InputError(f"the model's network is damaged ({error})") from None
    attributes = [attribute for node in body.node for attribute in node.attribute]
    if (
        len(body.output) != 1
        or any(node.domain for node in body.node)
        or any(attribute.type not in PLAIN_ATTRIBUTES for attribute in attributes)
        or any(tensor.data_location for tensor in (*body.initializer, *(attribute.t for attribute in attributes)))
    ):
        raise InputError("the model's network needs more than ONNX's plain operators")
    return body
