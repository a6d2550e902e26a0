from typing import Any

from ._function import Function

argmax: Function
argmin: Function
corr: Function
count: Function
cov: Function
first: Function
kurt: Function
last: Function
max: Function
mean: Function
median: Function
min: Function
nth: Function
product: Function
quantile: Function
rank: Function
skew: Function
std: Function
sum: Function
var: Function

def rank_within(loan: Any, ranking: tuple[str, bool, bool], groups: Any, place: Any, null_as_nan: bool) -> Any: ...
