"""Tasks and replies as Flower records: one JSON text, and plain bytes for each member. Nothing is pickled."""

import gc

from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from pydantic import BaseModel

from common.protocol.messages import Payload

LARGE_BYTES = 2**22


def pack(header: BaseModel, payload: Payload) -> RecordDict:
    """Bare bytes, unlike Flower's own encoding, can be read without a copy."""
    arrays = ArrayRecord({str(i): Array("uint8", (len(data),), "raw", data) for i, data in enumerate(payload)})
    return RecordDict({"header": ConfigRecord({"json": header.model_dump_json()}), "members": arrays})


def unpack[Header: BaseModel](content: RecordDict, kind: type[Header]) -> tuple[Header, Payload]:
    arrays = content.array_records["members"]
    payload = [arrays[str(index)].data for index in range(len(arrays))]
    if sum(map(len, payload)) > LARGE_BYTES:
        gc.collect()  # Flower's spent messages sit in reference cycles, and each may hold a whole ensemble.
    return kind.model_validate_json(str(content.config_records["header"]["json"])), payload
