"""One page of a list of requests or tasks."""

import math
from typing import NamedTuple, Self


class Page(NamedTuple):
    """A page number past the end of the list gives the last page."""

    ids: list[str]
    total: int
    number: int
    pages: int
    # Whether the list was truncated, so that older entries may exist.
    cut_short: bool = False
    # The cursor from which the next page starts, in a list that has cursors.
    next: str = ""

    @classmethod
    def without_ids(cls, total: int, number: int, size: int) -> Self:
        pages = max(1, math.ceil(total / size))
        return cls([], total, max(1, min(number, pages)), pages)

    @classmethod
    def among(cls, ids: list[str], number: int, size: int, cut_short: bool) -> Self:
        """Cuts one page out of the whole list."""
        page = cls.without_ids(len(ids), number, size)
        return page._replace(ids=ids[(page.number - 1) * size : page.number * size], cut_short=cut_short)
