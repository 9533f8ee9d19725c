"""Arithmetic that takes floats or NumPy arrays alike.

A fetch schedules one page and must not import NumPy, while a plan schedules a million. With these
functions each formula is written once, typed as if for floats, and works for both.
"""

import math
from typing import Any, cast

_SCALARS = frozenset((float, int, bool))
_MAX_EXPONENT = 700.0  # math.exp overflows just above this


def _numpy() -> Any:
    import numpy

    return numpy


def exp(x: float) -> float:
    if type(x) in _SCALARS:
        return math.exp(x if x < _MAX_EXPONENT else _MAX_EXPONENT)
    return cast(float, _numpy().exp(_numpy().minimum(x, _MAX_EXPONENT)))


def expm1(x: float) -> float:
    if type(x) in _SCALARS:
        return math.expm1(x if x < _MAX_EXPONENT else _MAX_EXPONENT)
    return cast(float, _numpy().expm1(_numpy().minimum(x, _MAX_EXPONENT)))


def log(x: float) -> float:
    return math.log(x) if type(x) in _SCALARS else cast(float, _numpy().log(x))


def log1p(x: float) -> float:
    return math.log1p(x) if type(x) in _SCALARS else cast(float, _numpy().log1p(x))


def larger(x: float, y: float) -> float:
    first: object = x > y  # comparing arrays gives neither True nor False
    return x if first is True else y if first is False else cast(float, _numpy().maximum(x, y))


def smaller(x: float, y: float) -> float:
    first: object = x < y
    return x if first is True else y if first is False else cast(float, _numpy().minimum(x, y))


def either(condition: bool, x: float, y: float) -> float:
    """Return x where the condition holds and y elsewhere. Both are always evaluated."""
    if type(condition) is bool:
        return x if condition else y
    return cast(float, _numpy().where(condition, x, y))


def sqrt(x: float) -> float:
    root: float = x**0.5
    return root
