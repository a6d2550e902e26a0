//! What `explain` says of loops that run as written.

use rolling::prelude::*;

#[rolling_udf]
fn slow(mut w: Window<f64>, lag: usize) -> f64 {
    let whole = w;
    if lag < w.len() {
        w = whole.slice(lag..);
    }
    w.valid().sum()
}

#[rolling_udf]
fn quadratic(w: Window<f64>) -> f64 {
    let (mut seen, mut total) = (Scratch::<i32, 16>::new(), 0.0);
    for x in w.valid() {
        seen.push(x as i32);
        seen.sort_unstable();
        total += w.valid().filter(|&other| other < x).count() as f64 + w.max().unwrap_or(0.0);
    }
    total
}

/// Each reason, with the line that it is about.
fn reasons(explanation: rolling::Explanation) -> Vec<(&'static str, &'static str)> {
    let line = |number: u32| include_str!("missed.rs").lines().nth(number as usize - 1).unwrap();
    explanation.missed.iter().map(|(place, reason)| (line(place.line), *reason)).collect()
}

#[test]
fn each_missed_loop_has_its_reason_and_a_remedy() {
    let mut found = reasons(super::check([0, 0, 0, 2], |x, window| slow::call(x, 2, window)));
    found.extend(reasons(super::check([1, 1, 0, 3], quadratic::call)));
    let expected = [
        ("mut w", "`mut` window"),
        ("w.valid().sum()", "cannot be traced"),
        ("for x in", "innermost"),
        ("sort_unstable", "square"),
        ("filter", "square"),
    ];
    for ((line, reason), (code, words)) in found.into_iter().zip(expected) {
        assert!(line.contains(code) && reason.contains(words) && reason.contains("; "), "{line}: {reason}");
    }
}
