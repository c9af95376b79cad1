"""How strongly the readings up to each interval say that something is wrong."""

import numpy as np

from app.analysis.detection.habits import Habits
from app.analysis.detection.series import trailing_sum
from app.analysis.detection.window import Window

SPANS = {1: (7.0, 0.4), 3: (5.0, 0.3), 6: (4.0, 0.25), 12: (3.5, 0.2), 24: (3.0, 0.15), 48: (2.5, 0.12)}


class Evidence:
    def __init__(self, window: Window, habits: Habits) -> None:
        self.window, self.habits = window, habits

    def weigh(self, direction: int, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A score for each interval, where 1 is enough, and over how many intervals it was reached."""
        window = self.window
        departure = np.minimum(direction * (window.actual - window.expected), unexplained)
        scores, lengths = [], []
        for hours, (sigmas, share) in SPANS.items():
            steps = window.steps(hours)
            needed = np.hypot(sigmas * trailing_sum(window.sigma, steps), share * self.habits.level * steps)
            scores.append(trailing_sum(departure, steps) / np.maximum(needed, 1e-9))
            lengths.append(steps)
        return np.max(scores, axis=0), np.array(lengths)[np.argmax(scores, axis=0)]

    def onset(self, direction: int, unexplained: np.ndarray, at: int, steps: int) -> int:
        departure = np.nan_to_num(np.minimum(direction * (self.window.actual - self.window.expected), unexplained))
        back = departure[: at + 1][::-1][: max(3 * steps, self.window.steps(24))]
        return at - int(np.argmax(np.cumsum(back - 0.4 * back[:steps].mean())))
