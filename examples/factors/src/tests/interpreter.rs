//! Computes a formula from its text, on the host.
//!
//! Ranks turn a difference in the last bit into a large one. So each operator's result is checked against its plain
//! definition, and the engine's own bits then go on into the next operator.

use std::iter::Peekable;
use std::vec::IntoIter;

use rolling::Expr;

use super::plain::{self, assert_close};
use super::{DAYS, STOCKS, values_of};
use crate::bars::Bars;
use crate::operators::computed;

type Panel = Vec<f64>;

pub fn evaluate(formula: &str, bars: &Bars) -> Panel {
    let spaced = ["(", ")", ","].iter().fold(formula.to_owned(), |text, mark| text.replace(mark, &format!(" {mark} ")));
    let mut reader = Reader { words: Vec::from_iter(spaced.split_whitespace()).into_iter().peekable(), bars };
    let result = reader.choice();
    assert_eq!(reader.words.next(), None, "{formula}");
    result
}

fn each(x: &Panel, y: &Panel, operation: impl Fn(f64, f64) -> f64) -> Panel {
    x.iter().zip(y).map(|(&x, &y)| if x.is_nan() || y.is_nan() { f64::NAN } else { operation(x, y) }).collect()
}

fn sign(x: f64) -> f64 {
    f64::from(i8::from(x > 0.0) - i8::from(x < 0.0))
}

struct Reader<'a> {
    words: Peekable<IntoIter<&'a str>>,
    bars: &'a Bars,
}

impl Reader<'_> {
    fn choice(&mut self) -> Panel {
        let condition = self.operation(0);
        if self.words.next_if_eq(&"?").is_none() {
            return condition;
        }
        let (if_true, colon, if_false) = (self.choice(), self.words.next(), self.choice());
        assert_eq!(colon, Some(":"));
        let pick = |(row, &truth): (usize, &f64)| if truth == 1.0 { if_true[row] } else { truth + if_false[row] };
        condition.iter().enumerate().map(pick).collect()
    }

    /// Reads the operators that bind at least as tightly as those of `level`.
    fn operation(&mut self, level: usize) -> Panel {
        let Some(operators) = ["<", "+-", "*/", "^"].get(level) else { return self.term() };
        let mut left = self.operation(level + 1);
        while let Some(operator) = self.words.next_if(|word| word.len() == 1 && operators.contains(word)) {
            let right = self.operation(level + 1);
            left = match operator {
                "<" => each(&left, &right, |x, y| u8::from(x < y).into()),
                "+" => each(&left, &right, |x, y| x + y),
                "-" => each(&left, &right, |x, y| x - y),
                "*" => each(&left, &right, |x, y| x * y),
                "/" => each(&left, &right, |x, y| x / y),
                _ => self.call("power", &[left, right]),
            };
        }
        left
    }

    fn term(&mut self) -> Panel {
        let (word, bars) = (self.words.next().unwrap(), self.bars);
        if word == "(" || self.words.next_if_eq(&"(").is_some() {
            let mut arguments = vec![self.choice()];
            while self.words.next() == Some(",") {
                arguments.push(self.choice());
            }
            return if word == "(" { arguments.remove(0) } else { self.call(word, &arguments) };
        }
        match word {
            "open" => values_of(&bars.open),
            "high" => values_of(&bars.high),
            "low" => values_of(&bars.low),
            "close" => values_of(&bars.close),
            "volume" => values_of(&bars.volume),
            "vwap" => values_of(&bars.vwap),
            "returns" => evaluate("close / delay(close, 1) - 1", bars),
            _ if word.starts_with("adv") => evaluate(&format!("mean(volume, {})", &word[3..]), bars),
            number => vec![number.parse().unwrap(); DAYS * STOCKS],
        }
    }

    fn call(&self, name: &str, arguments: &[Panel]) -> Panel {
        let (b, x, y) = (self.bars, &arguments[0], arguments.get(1).unwrap_or(&arguments[0]));
        let [own, other] = [x, y].map(|values| Expr::from(b.close.device().upload(values)).nan_as_null());
        let days = arguments[arguments.len() - 1][0] as usize;
        let over_time = |statistic: &dyn Fn(&[f64], &[f64]) -> f64| {
            let whole =
                |row: usize| (row % DAYS + 1 >= days).then(|| (&x[row + 1 - days..=row], &y[row + 1 - days..=row]));
            let whole = |row| whole(row).filter(|(x, y)| !x.iter().chain(*y).any(|value| value.is_nan()));
            Vec::from_iter((0..x.len()).map(|row| whole(row).map_or(f64::NAN, |(x, y)| statistic(x, y))))
        };
        let across = |statistic: fn(f64, &[f64]) -> f64| {
            let day =
                |row: usize| Vec::from_iter(x[row % DAYS..].iter().step_by(DAYS).copied().filter(|x| !x.is_nan()));
            Vec::from_iter((0..x.len()).map(|row| statistic(x[row], &day(row))))
        };
        let delayed =
            || Vec::from_iter((0..x.len()).map(|row| if row % DAYS < days { f64::NAN } else { x[row - days] }));
        let weighted = |x: &[f64]| (1..).zip(x).map(|(weight, x)| f64::from(weight) * x).sum::<f64>();
        let is_constant = |x: &[f64]| plain::min(x) == plain::max(x);
        let correlation =
            |x: &[f64], y: &[f64]| if is_constant(x) || is_constant(y) { 0.0 } else { plain::correlation(x, y) };
        let (engine, expected) = match name {
            "abs" => return each(x, x, |x, _| x.abs()),
            "sign" => return each(x, x, |x, _| sign(x)),
            "min" => return each(x, y, f64::min),
            "max" => return each(x, y, f64::max),
            "delay" => return delayed(),
            "delta" => return each(x, &delayed(), |now, before| now - before),
            "signedpower" => {
                let sizes = self.call("power", &[each(x, x, |x, _| x.abs()), y.clone()]);
                return each(x, &sizes, |x, size| sign(x) * size);
            }
            "power" => (own.powf(other), each(x, y, f64::powf)),
            "log" => (own.ln(), each(x, x, |x, _| x.ln())),
            "rank" => (b.rank(own), across(|own, day| plain::rank_of(own, day) / day.len() as f64)),
            "scale" => (b.scale(own), across(|own, day| own / day.iter().map(|x| x.abs()).sum::<f64>())),
            "sum" => (b.sum(own, days), over_time(&|x, _| x.iter().sum())),
            "mean" => (b.mean(own, days), over_time(&|x, _| plain::mean(x))),
            "product" => (b.product(own, days), over_time(&|x, _| x.iter().product())),
            "stddev" => (b.stddev(own, days), over_time(&|x, _| plain::stddev(x))),
            "ts_min" => (b.ts_min(own, days), over_time(&|x, _| plain::min(x))),
            "ts_max" => (b.ts_max(own, days), over_time(&|x, _| plain::max(x))),
            "ts_argmin" => (b.ts_argmin(own, days), over_time(&|x, _| plain::place_of(plain::min(x), x))),
            "ts_argmax" => (b.ts_argmax(own, days), over_time(&|x, _| plain::place_of(plain::max(x), x))),
            "ts_rank" => (b.ts_rank(own, days), over_time(&|x, _| plain::rank_of(x[days - 1], x))),
            "decay_linear" => (b.decay_linear(own, days), over_time(&|x, _| weighted(x) / weighted(&vec![1.0; days]))),
            "covariance" => (b.covariance(own, other, days), over_time(&plain::covariance)),
            "correlation" => (b.correlation(own, other, days), over_time(&correlation)),
            _ => panic!("there is no operator {name}"),
        };
        let got = values_of(&computed(engine).unwrap());
        got.iter()
            .zip(expected)
            .enumerate()
            .for_each(|(row, (&got, expected))| assert_close(got, expected, (name, row)));
        got
    }
}
