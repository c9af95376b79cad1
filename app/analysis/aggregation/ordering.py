"""Deal each row's draws out to the scenarios. A row is a meter's interval and a column is a scenario.

These only move values within their rows, so no meter's own distribution changes, and nor does the mean total.
Both sort plain integers that carry their column in their lowest bits, which is several times faster than `argsort`.
"""

import numpy as np


def shuffled(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every row in a random order of its own: independent draws."""
    keys = rng.bit_generator.random_raw(-(-values.size // 2)).view(np.int32)[: values.size]
    return values.take(_ascending(keys.reshape(values.shape)))


def ranked_like(ascending: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Each row's smallest value where the template's row has its smallest, and so on up: the Schaake shuffle."""
    bits = template.astype(np.float32, copy=False).view(np.int32)
    # Floats order as their bits do, once the negative ones are turned round.
    keys = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    result = np.empty(ascending.size, ascending.dtype)
    result[_ascending(keys).ravel()] = ascending.ravel()
    return result.reshape(ascending.shape)


def _ascending(keys: np.ndarray) -> np.ndarray:
    """The flat positions of each row's keys, smallest first. Overwrites `keys`."""
    rows, count = keys.shape
    column_bits = (1 << (count - 1).bit_length()) - 1
    keys &= ~column_bits
    keys |= np.arange(count, dtype=np.int32)
    keys.sort()
    keys &= column_bits
    return keys + np.arange(rows)[:, None] * count
