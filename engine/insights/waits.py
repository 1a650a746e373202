"""How long people took, kept in a size that does not grow with their number."""

import math
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Waits:
    # Whole seconds, rounded to two significant digits.
    counts: Counter[int] = field(default_factory=Counter)

    def add(self, seconds: float) -> None:
        whole = max(round(seconds), 0)
        self.counts[round(whole, 2 - len(str(whole)))] += 1

    def __len__(self) -> int:
        return self.counts.total()

    def __add__(self, other: "Waits") -> "Waits":
        return Waits(self.counts + other.counts)

    def percentile(self, percent: int) -> int | None:
        """The shortest time that this share of the waits did not exceed. None if there are none."""
        left = math.ceil(len(self) * percent / 100)
        for seconds in sorted(self.counts):
            if (left := left - self.counts[seconds]) <= 0:
                return seconds
        return None
