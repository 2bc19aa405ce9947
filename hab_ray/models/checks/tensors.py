"""Safetensors verifies a file's own sizes. A wrong shape would still swell what is computed."""

import numpy as np
from safetensors.numpy import load

from hab_ray.models.checks import require

# The header names each tensor, and no member has more than about thirty.
MOST_HEADER_BYTES = 1 << 14


def read_tensors(content: bytes) -> dict[str, np.ndarray]:
    header_bytes = int.from_bytes(content[:8], "little")
    require(header_bytes <= MOST_HEADER_BYTES, "its tensors have too long a header, or none")
    return load(content)


def shaped(tensors: dict[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    found = tensors[name]
    require(
        found.shape == shape and found.dtype.kind == "f",
        f"{name} is {found.dtype} of shape {found.shape}, not real numbers of shape {shape}",
    )
    return found
