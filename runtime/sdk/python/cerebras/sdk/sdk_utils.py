"""Helpers for host arrays and timestamps."""
from typing import Any, Optional, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray


def memcpy_view(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A view of the low bytes of each 32-bit element, as `dtype`."""
    if array.itemsize != 4 or np.dtype(dtype).itemsize > 4:
        raise TypeError("memcpy_view takes an array of 32-bit elements, and a type no wider")
    return array.view(dtype)[..., :: 4 // np.dtype(dtype).itemsize]


def input_array_to_u32(np_arr: NDArray[Any], sentinel: Optional[int],
                       fast_dim_sz: int) -> NDArray[np.uint32]:
    """Widens 16-bit elements to 32 bits.

    With a sentinel, the high half of each holds its index along the fastest dimension.
    """
    flat = np_arr.flatten()
    if flat.itemsize == 4:
        return flat.view(np.uint32)
    if flat.itemsize != 2:
        raise TypeError("input_array_to_u32 takes an array of 16- or 32-bit elements")
    words = flat.view(np.uint16).astype(np.uint32)
    if sentinel is not None:
        words |= (np.arange(flat.size, dtype=np.uint32) % np.uint32(fast_dim_sz)) << np.uint32(16)
    return words


def make_u48(words: Sequence[int]) -> int:
    return sum(int(word) << (16 * i) for i, word in enumerate(words[:3]))


def sub_ts(words: Sequence[int]) -> int:
    """The second of two timestamps less the first."""
    return make_u48(words[3:6]) - make_u48(words[0:3])


def calculate_cycles(timestamp_buf: NDArray[Any]) -> int:
    """The difference of two timestamps that are packed into three 32-bit elements."""
    return sub_ts(np.ascontiguousarray(timestamp_buf).view(np.uint16).tolist())
