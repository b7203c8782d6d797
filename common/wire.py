"""Tasks and replies as Flower records: one JSON text, and one flat array for each member."""

import gc
from typing import TypeVar

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from pydantic import BaseModel

from common.messages import Members

Header = TypeVar("Header", bound=BaseModel)


def pack_members(members: Members) -> ArrayRecord:
    """Bare bytes, unlike Flower's own encoding, can be read without a copy."""
    return ArrayRecord({str(i): Array("float32", flat.shape, "raw", flat.tobytes()) for i, flat in enumerate(members)})


def pack(header: BaseModel, members: ArrayRecord) -> RecordDict:
    return RecordDict({"header": ConfigRecord({"json": header.model_dump_json()}), "members": members})


def unpack(content: RecordDict, kind: type[Header]) -> tuple[Header, Members]:
    gc.collect()  # Flower's spent messages sit in reference cycles, and each holds a whole ensemble.
    arrays = content.array_records["members"]
    members = [np.frombuffer(arrays[str(index)].data, np.float32) for index in range(len(arrays))]
    return kind.model_validate_json(str(content.config_records["header"]["json"])), members
