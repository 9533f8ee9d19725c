"""All fetched pages as NumPy columns, which take about 150 bytes a page."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshcrawl.freshness.history import FIELD_CODES, RECORD_BYTES, History, current_record
from freshcrawl.freshness.plan import site_of_section

Floats = NDArray[np.float64]
Row = tuple[int, str, float, bool, float | None, float | None, bytes]

_FIELDS = [(name, "<" + code) for name, code in zip(History._fields, FIELD_CODES, strict=True)]
_RECORD = np.dtype([("version", "u1"), *_FIELDS])


class PageTable:
    """The planner's input. A row is the fields of `PageInfo`, then the history's bytes."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.sections: dict[str, int] = {}
        self.sites: dict[str, int] = {}
        self._section_sites = array("i")
        self._ids, self._codes = array("q"), array("i")
        self._numbers = array("f")
        self._histories = bytearray()
        self.extend(rows)

    def __len__(self) -> int:
        return len(self._ids)

    def extend(self, rows: Iterable[Row]) -> None:
        sections = self.sections
        for page_id, section, weight, is_list, shortest, longest, history in rows:
            self._ids.append(page_id)
            if section not in sections:
                sections[section] = len(sections)
                self._section_sites.append(
                    self.sites.setdefault(site_of_section(section), len(self.sites))
                )
            self._codes.append(sections[section])
            self._numbers.extend((weight, is_list, shortest or 0.0, longest or 0.0))
            self._histories += current_record(history)

    def set_history(self, row: int, history: History) -> None:
        self._histories[row * RECORD_BYTES : (row + 1) * RECORD_BYTES] = history.to_bytes()

    @property
    def ids(self) -> NDArray[np.int64]:
        return np.frombuffer(self._ids, np.int64)

    @property
    def codes(self) -> NDArray[np.int32]:
        """Each page's section, as its position in `sections`."""
        return np.frombuffer(self._codes, np.int32)

    @property
    def section_sites(self) -> NDArray[np.int32]:
        """Each section's site, as its position in `sites`."""
        return np.frombuffer(self._section_sites, np.int32)

    @property
    def is_list(self) -> NDArray[np.bool_]:
        return self.numbers[:, 1] > 0

    @property
    def numbers(self) -> NDArray[np.float32]:
        """Each page's weight, is_list, shortest and longest; 0 stands for no limit."""
        return np.frombuffer(self._numbers, np.float32).reshape(-1, 4)

    @property
    def histories(self) -> NDArray[Any]:
        return np.frombuffer(self._histories, _RECORD)
