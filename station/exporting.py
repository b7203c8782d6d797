"""A run's ensemble as one ONNX file, for programs that have neither jamwatch nor torch."""

import json
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from common.files import replacing
from common.model_file import Model
from station.calibration import Calibration
from station.learning.ensemble import sure_of_none
from station.learning.graph import Graph

FORMAT_VERSION = "1"


def export(model: Model, calibration: Calibration, path: Path) -> None:
    """Pictures go in. Out come `probabilities`, and `label`, the decision as an index into the answers."""
    graph, card = Graph(), model.card
    votes = [
        graph.add("Softmax", graph.add("Gemm", graph.features(flat, card), *card.head(flat), transB=1))
        for flat in model.members
    ]

    def columns(name: str, start: int, end: int) -> str:
        return graph.add("Slice", name, np.array([start]), np.array([end]), np.array([1]))

    mean = graph.add("Mean", *votes)
    for asked in range(len(votes) - 1, 0, -1):
        so_far = graph.add("Mean", *votes[:asked])
        unsure = graph.add("Less", columns(so_far, 0, 1), np.array(sure_of_none(asked), np.float32))
        mean = graph.add("Where", unsure, mean, so_far)
    mean = graph.add("Identity", mean, name="probabilities")
    jammed = graph.add("Less", columns(mean, 0, 1), np.array(1 - calibration.threshold, np.float32))
    likeliest = graph.add("Add", graph.add("ArgMax", columns(mean, 1, len(card.answers)), axis=1), np.array(1))
    label = graph.add("Where", jammed, likeliest, np.array(0), name="label")

    onnx_model = graph.model({mean: len(card.answers)})
    onnx_model.graph.output.append(helper.make_tensor_value_info(label, TensorProto.INT64, ["snapshots", 1]))
    facts = {"answers": json.dumps(card.answers), "card": card.model_dump_json()}
    helper.set_model_props(
        onnx_model, facts | {"format_version": FORMAT_VERSION, "calibration": calibration.model_dump_json()}
    )
    with replacing(path) as scratch:
        scratch.write_bytes(onnx_model.SerializeToString())
