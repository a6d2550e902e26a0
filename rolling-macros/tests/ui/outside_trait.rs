use rolling::prelude::*;

trait Own: Iterator + Sized {
    fn position(self, _: impl Fn(Self::Item) -> bool) -> Option<usize> {
        None
    }
}

impl<I: Iterator> Own for I {}

#[rolling_udf]
fn place(w: Window<f64>) -> Option<usize> {
    w.valid().position(|x| x > 0.0)
}

fn main() {}
