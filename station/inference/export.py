"""A run's ensemble as one ONNX file, for programs that have neither jamwatch nor torch."""

import json
import sys
from dataclasses import dataclass
from functools import partialmethod
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from common.files import replacing
from common.model.file import Model
from common.model.front_end import DETAILS
from station.inference.calibration import Calibration
from station.inference.decision import decisions, early_exit_mean
from station.inference.graph import DETAILS_INPUT, Graph

FORMAT_VERSION = "1"


@dataclass(frozen=True)
class Value:
    """A value in a graph, with as much of an array's arithmetic as a decision needs."""

    graph: Graph
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Value:
        inputs = (each.name if isinstance(each, Value) else np.asarray(each) for each in (self, *others))
        return Value(self.graph, self.graph.add(operator, *inputs, **attributes))

    __add__, __sub__, __truediv__ = (
        partialmethod(apply, "Add"),
        partialmethod(apply, "Sub"),
        partialmethod(apply, "Div"),
    )
    __lt__, argmax = partialmethod(apply, "Less"), partialmethod(apply, "ArgMax")

    def __getitem__(self, index: tuple[slice, slice]) -> Value:
        return self.apply("Slice", [index[1].start or 0], [index[1].stop or sys.maxsize], [1])

    def max(self, axis: int, keepdims: bool) -> Value:
        return self.apply("ReduceMax", [axis], keepdims=int(keepdims))

    def where(self, chosen: Any, otherwise: Any) -> Value:
        return self.apply("Where", chosen, otherwise)


def export(model: Model, calibration: Calibration, path: Path) -> None:
    """In go `pictures` and, if at hand, `details`. Out come `probabilities`, and `label`, an index into the answers."""
    graph, card = Graph(), model.card

    def ask(member: int, _: object) -> Value:
        flat = model.members[member]
        return Value(graph, graph.features(flat, card)).apply("Gemm", *card.head(flat), transB=1).apply("Softmax")

    mean = early_exit_mean(ask, len(model.members), Value.where).apply("Identity", name="probabilities")
    label = decisions(mean, calibration.threshold, Value.where).apply("Identity", name="label").name
    onnx_model = graph.model({mean.name: len(card.answers)})
    onnx_model.graph.initializer.append(numpy_helper.from_array(np.zeros((1, DETAILS), np.float32), DETAILS_INPUT))
    onnx_model.graph.output.append(helper.make_tensor_value_info(label, TensorProto.INT64, ["snapshots", 1]))
    facts = {"answers": json.dumps(card.answers), "card": card.model_dump_json()}
    helper.set_model_props(
        onnx_model, facts | {"format_version": FORMAT_VERSION, "calibration": calibration.model_dump_json()}
    )
    with replacing(path) as scratch:
        scratch.write_bytes(onnx_model.SerializeToString())
