"""The start of a safetensors file whose data is written by hand, or left as a hole."""

import json
import math
from collections.abc import Mapping, Sequence


def bfloat16_header(shapes: Mapping[str, Sequence[int]]) -> bytes:
    """For tensors of these shapes, which must follow it in this order."""
    header, end = {}, 0
    for name, shape in shapes.items():
        begin, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": list(shape), "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
