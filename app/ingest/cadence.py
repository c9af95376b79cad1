"""The pace at which samples come."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

AROUND = 8
ALIKE = 0.15  # the share by which two spacings may differ and yet be one pace


def cadence(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The usual spacing around each sample, and the share of the spacings there that keep to it."""
    spacings = np.pad(np.diff(times).astype(float), AROUND, constant_values=np.nan)
    windows = sliding_window_view(spacings, 2 * AROUND)
    usual, share = np.zeros(len(times)), np.zeros(len(times))
    for start in range(0, len(times), 50_000):
        part = slice(start, start + 50_000)
        ordered = np.sort(windows[part], axis=1)
        count = np.isfinite(ordered).sum(axis=1)
        usual[part] = ordered[np.arange(len(ordered)), (count - 1).clip(0) // 2]
        keeping = (np.abs(ordered - usual[part, None]) <= ALIKE * usual[part, None]).sum(axis=1)
        share[part] = np.where(keeping > 1, keeping / count.clip(1), 0)
    return np.nan_to_num(usual).astype("int64"), share
