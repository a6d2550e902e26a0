"""Null-aware rolling-window functions on an NVIDIA GPU or the CPU.

    rolling_udf.std(series, window=45, min_periods=9, center=True)

Every rolling function takes the keywords of `Function.__call__`.
"""

from ._containers import DeviceArray
from ._engines import trim
from ._errors import PanicError
from ._function import VERSION, Function
from ._keys import Groups, Order
from ._native import (
    argmax,
    argmin,
    corr,
    count,
    cov,
    first,
    kurt,
    last,
    max,
    mean,
    median,
    min,
    nth,
    product,
    quantile,
    rank,
    skew,
    std,
    sum,
    var,
)
from ._ranks import rank_within
from ._window import Span

__version__ = VERSION
__all__ = [
    "DeviceArray",
    "Function",
    "Groups",
    "Order",
    "PanicError",
    "Span",
    "argmax",
    "argmin",
    "corr",
    "count",
    "cov",
    "first",
    "kurt",
    "last",
    "max",
    "mean",
    "median",
    "min",
    "nth",
    "product",
    "quantile",
    "rank",
    "rank_within",
    "skew",
    "std",
    "sum",
    "trim",
    "var",
]

for _function_with_ddof in (cov, std, var):
    _function_with_ddof._defaults["ddof"] = 1
