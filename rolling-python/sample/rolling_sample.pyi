from rolling_udf import Function

drawdown: Function
spread: Function
above: Function
weighted: Function
age: Function
share: Function
midpoint: Function
