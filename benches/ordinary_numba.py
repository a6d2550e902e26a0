"""Twenty of the ordinary functions as hand-written `@njit` loops, for one core.

Each is inlined into a loop over the rows. They take no nulls, so they are spared those checks. A null result is NaN.
"""

import math
import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit

Loop = Callable[[Any, Any, Any], Any]
LOOPS: dict[str, Loop] = {}
# These can give null, so their integers are stored as floats.
NULLABLE_INTEGERS = {"checked"}


def loop(function: Loop) -> Loop:
    """Register a function of two windows and of a scratch array that all rows share."""
    LOOPS[function.__name__] = njit(inline="always", error_model="numpy")(function)
    return function


@njit(inline="always", error_model="numpy")
def mean(x: Any) -> float:
    total = 0.0
    for k in range(len(x)):
        total += x[k]
    return total / len(x)


@loop
def ema(x: Any, y: Any, scratch: Any) -> Any:
    level, rest = x[0], x[1:]
    for k in range(len(rest)):
        level = 0.75 * rest[k] + 0.25 * level
    return level


@loop
def rev_idx(x: Any, y: Any, scratch: Any) -> Any:
    k = len(x)
    while k > 0 and x[k - 1] > 2.0:
        k -= 1
    return len(x) - k


@loop
def pairs_slice(x: Any, y: Any, scratch: Any) -> Any:
    later, earlier = x[1:], x[:-1]
    a = b = ab = aa = bb = 0.0
    for k in range(len(later)):
        a += later[k]
        b += earlier[k]
    a, b = a / len(later), b / len(later)
    for k in range(len(later)):
        p, q = later[k] - a, earlier[k] - b
        ab += p * q
        aa += p * p
        bb += q * q
    return ab / math.sqrt(aa * bb)


@loop
def kendall(x: Any, y: Any, scratch: Any) -> Any:
    total = 0
    for k in range(len(x)):
        value = x[k]
        # An unsigned index needs no check for a negative one, which would keep the loop out of vector lanes.
        for j in range(np.uint64(k + 1), np.uint64(len(x))):
            total += np.int64(x[j] > value) - np.int64(x[j] < value)
    return total


@loop
def entropy(x: Any, y: Any, scratch: Any) -> Any:
    for j in range(8):
        scratch[j] = 0
    for k in range(len(x)):
        scratch[x[k] & 7] += 1
    total = 0.0
    for j in range(8):
        if scratch[j] > 0:
            share = scratch[j] / len(x)
            total -= share * math.log2(share)
    return total


@loop
def match_guard(x: Any, y: Any, scratch: Any) -> Any:
    total = 0
    for k in range(len(x)):
        total += np.int64(x[k] > 3) + np.int64(x[k] > 0) - np.int64(x[k] < 0)
    return total


@loop
def label_block(x: Any, y: Any, scratch: Any) -> Any:
    for k in range(len(x)):
        if x[k] > 3.0:
            return 2 * k
    return -2


@loop
def checked(x: Any, y: Any, scratch: Any) -> Any:
    product = 1
    for k in range(len(x)):
        product *= x[k]
        if product != np.int32(product):
            return math.nan
    return float(product)


@loop
def hash(x: Any, y: Any, scratch: Any) -> Any:
    state = np.uint64(0xCBF29CE484222325)
    for k in range(len(x)):
        state = (state ^ np.uint64(x[k])) * np.uint64(0x100000001B3)
    return state


@loop
def rms32(x: Any, y: Any, scratch: Any) -> Any:
    total = np.float32(0)
    for k in range(len(x)):
        total += x[k] * x[k]
    return np.sqrt(total / np.float32(len(x)))


@loop
def vwap(x: Any, y: Any, scratch: Any) -> Any:
    paid = volume = 0.0
    for k in range(len(x)):
        paid += x[k] * y[k]
        volume += y[k]
    return paid / volume if volume != 0 else math.nan


@loop
def zscore(x: Any, y: Any, scratch: Any) -> Any:
    centre, squares = mean(x), 0.0
    for k in range(len(x)):
        squares += (x[k] - centre) * (x[k] - centre)
    return (x[-1] - centre) / math.sqrt(squares / (len(x) - 1))


@loop
def meanabsdev(x: Any, y: Any, scratch: Any) -> Any:
    centre, total = mean(x), 0.0
    for k in range(len(x)):
        total += abs(x[k] - centre)
    return total / len(x)


@loop
def slope(x: Any, y: Any, scratch: Any) -> Any:
    n = si = sx = six = sii = 0.0
    for k in range(len(x)):
        si += n
        sx += x[k]
        six += n * x[k]
        sii += n * n
        n += 1.0
    return (n * six - si * sx) / (n * sii - si * si)


@loop
def peaks(x: Any, y: Any, scratch: Any) -> Any:
    count = 0
    for k in range(len(x) - 2):
        count += (x[k + 1] > x[k]) & (x[k + 1] > x[k + 2])
    return count


@loop
def enum_state(x: Any, y: Any, scratch: Any) -> Any:
    is_high, rises = False, 0
    for k in range(len(x)):
        if is_high:
            is_high = not x[k] < 2.0
        elif x[k] > 4.0:
            is_high, rises = True, rises + 1
    return rises


@loop
def irls(x: Any, y: Any, scratch: Any) -> Any:
    centre = mean(x)
    for _ in range(5):
        total = weights = 0.0
        for k in range(len(x)):
            weight = 1.0 / (1.0 + abs(x[k] - centre))
            total += weight * x[k]
            weights += weight
        if abs(total / weights - centre) < 1e-2:
            break
        centre = total / weights
    return np.floor(centre + 0.5)


@loop
def decay(x: Any, y: Any, scratch: Any) -> Any:
    now, total = y[-1], 0.0
    for k in range(len(x)):
        total += x[k] * math.exp((y[k] - now) / 3.0)
    return total


@loop
def named_map(x: Any, y: Any, scratch: Any) -> Any:
    top, total = x[0], 0.0
    for k in range(len(x)):
        top = max(top, x[k])
    top = math.log(top)
    for k in range(len(x)):
        total += top - math.log(x[k])
    return total


@loop
def push(x: Any, y: Any, scratch: Any) -> Any:
    count = 0
    for k in range(len(x)):
        for j in range(count):
            if scratch[j] == x[k]:
                break
        else:
            scratch[count] = x[k]
            count += 1
    for k in range(1, count):
        value, j = scratch[k], k
        while j > 0 and scratch[j - 1] > value:
            scratch[j] = scratch[j - 1]
            j -= 1
        scratch[j] = value
    return scratch[count // 2]


@cache
def over_rows(name: str) -> Callable[[Any, Any, int, Any], Any]:
    function = LOOPS[name]

    @njit(error_model="numpy")
    def roll(x: Any, y: Any, size: int, out: Any) -> Any:
        scratch: Any = np.empty(256, np.int32)
        for row in range(len(x)):
            start = max(0, row + 1 - size)
            out[row] = function(x[start : row + 1], y[start : row + 1], scratch)
        return out

    return roll


def run(name: str, inputs: list[Any], valid: Any, size: int, result: str) -> tuple[float, Any, Any]:
    """Give the median time in ms with allocation, the results, and whether each is valid."""
    if valid is not None:
        raise SystemExit("the numba loops take no nulls")
    roll, times = over_rows(name), []
    for _ in range(4):
        start = time.perf_counter()
        out = roll(
            inputs[0], inputs[-1], size, np.empty(len(inputs[0]), float if name in NULLABLE_INTEGERS else result)
        )
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[1:]), out, ~np.isnan(out)
