from rolling_udf import Function

drawdown: Function
spread: Function
bar: Function
above: Function
weighted: Function
age: Function
peak_time: Function
not_before: Function
share: Function
midpoint: Function
