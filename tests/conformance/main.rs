//! Runs every case of the corpus through the public interface. `corpus/README.md` defines the rules.
//! `ROLLING_CONFORMANCE` names another directory of cases.

mod functions;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use rolling::prelude::*;
use rolling::{AnyColumn, Result, stats};
use serde_json::Value as Json;
use support::{Value, assert_matches, device, values};

fn cases(file: &str) -> Vec<Json> {
    let text = match std::env::var_os("ROLLING_CONFORMANCE") {
        Some(directory) => std::fs::read_to_string(PathBuf::from(directory).join(file)),
        // Tests run from the package's root.
        None => std::fs::read_to_string(PathBuf::from("tests/conformance/corpus").join(file)),
    };
    let cases: Vec<Json> = text.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty(), "{file} has no cases");
    cases
}

fn integers(list: &Json) -> Vec<Option<i64>> {
    list.as_array().unwrap().iter().map(|value| (!value.is_null()).then(|| value.as_i64().unwrap())).collect()
}

fn floats(list: &Json) -> Vec<Option<f64>> {
    let float = |value: &Json| value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
    list.as_array().unwrap().iter().map(|value| (!value.is_null()).then(|| float(value))).collect()
}

fn window(device: &Device, case: &Json) -> Result<Rolling> {
    let spec = &case["window"];
    let count = |field: &str| spec[field].as_u64().unwrap() as usize;
    let offset = |field: &str| spec[field].as_i64().map_or(Offset::UNBOUNDED, Offset::from);
    let groups = case.get("groups").map(|keys| Groups::new(&*device.upload(&integers(keys))?)).transpose()?;
    let order = || {
        let keys = device.upload(&integers(&case["order"]))?;
        match (&groups, spec["descending"] == true) {
            (Some(groups), false) => Order::ascending_within(&keys, groups),
            (Some(groups), true) => Order::descending_within(&keys, groups),
            (None, false) => Order::ascending(&keys),
            (None, true) => Order::descending(&keys),
        }
    };
    let mut window = match spec["kind"].as_str().unwrap() {
        "fixed" => Rolling::rows(count("size")),
        "forward" => Rolling::forward(count("size")),
        "expanding" => Rolling::expanding(),
        "rows" => Rolling::rows_between(offset("preceding"), offset("following")),
        "time" => Rolling::time(&order()?, offset("size")),
        "range" => Rolling::range_between(&order()?, offset("preceding"), offset("following")),
        "custom" => {
            Rolling::custom(&*device.upload(&integers(&spec["start"]))?, &*device.upload(&integers(&spec["end"]))?)
        }
        other => panic!("unknown window kind {other}"),
    };
    if let Some(closed) = spec["closed"].as_str() {
        let kinds =
            [("right", Closed::Right), ("left", Closed::Left), ("both", Closed::Both), ("neither", Closed::Neither)];
        window = window.closed(kinds.into_iter().find(|(name, _)| *name == closed).unwrap().1);
    }
    window = if spec["center"] == true { window.center() } else { window };
    window = case["min_periods"].as_u64().into_iter().fold(window, |window, least| window.min_periods(least as usize));
    window = groups.iter().fold(window, Rolling::groups);
    Ok(window.step(spec["step"].as_u64().unwrap_or(1) as usize))
}

#[test]
fn windows() {
    for case in cases("windows.jsonl") {
        let rows: Vec<i64> = (0..case["rows"].as_i64().unwrap()).collect();
        let expected = ["start", "end"]
            .map(|edge| integers(&case[edge]).into_iter().map(|row| Some(Value::Integer(row?.into()))).collect());
        let call = |device: &Device| {
            functions::bounds::call(&device.upload(&rows).unwrap(), &window(device, &case).unwrap().min_periods(0))
        };
        for (route, got) in support::every_way(call) {
            assert_matches(
                &got,
                &expected.to_vec(),
                |got, expected| got == expected,
                || format!("{} on {route}", case["id"]),
            );
        }
    }
}

/// The case's function in every form that there is of it.
fn results(device: &Device, case: &Json) -> Result<Vec<(&'static str, AnyColumn)>> {
    let (window, q) = (&window(device, case)?, case["q"].as_f64().unwrap_or(0.0));
    macro_rules! run {
        ($read:ident) => {{
            let x = &device.upload(&$read(&case["values"]))?;
            let y = &device.upload(&$read(case.get("values2").unwrap_or(&case["values"])))?;
            let (plain, moments) = (|| functions::plain::apply(x, window), || functions::moments::apply(x, y, window));
            let (order, loops) = (|| functions::order::apply(x, q, window), || functions::loops::apply(x, window));
            let both = |built_in: AnyColumn, own: AnyColumn| vec![("built in", built_in), ("in a function", own)];
            match case["function"].as_str().unwrap() {
                "count" => both(stats::count::apply(x, window)?.into(), plain()?.0.into()),
                "sum" => both(stats::sum::apply(x, window)?.into(), functions::sum::apply(x, window)?.into()),
                "mean" => both(stats::mean::apply(x, window)?.into(), plain()?.1.into()),
                "min" => both(stats::min::apply(x, window)?.into(), plain()?.2.into()),
                "max" => both(stats::max::apply(x, window)?.into(), plain()?.3.into()),
                "argmax" => both(stats::argmax::apply(x, window)?.into(), plain()?.4.into()),
                "first" => both(stats::first::apply(x, window)?.into(), plain()?.5.into()),
                "last" => both(stats::last::apply(x, window)?.into(), plain()?.6.into()),
                "var" => both(stats::var::apply(x, 1, window)?.into(), moments()?.0.into()),
                "std" => both(stats::std::apply(x, 1, window)?.into(), moments()?.1.into()),
                "skew" => both(stats::skew::apply(x, window)?.into(), moments()?.2.into()),
                "kurt" => both(stats::kurt::apply(x, window)?.into(), moments()?.3.into()),
                "cov" => both(stats::cov::apply(x, y, 1, window)?.into(), moments()?.4.into()),
                "corr" => both(stats::corr::apply(x, y, window)?.into(), moments()?.5.into()),
                "median" => both(stats::median::apply(x, window)?.into(), order()?.0.into()),
                "quantile" => both(stats::quantile::apply(x, q, window)?.into(), order()?.1.into()),
                "rank" => both(stats::rank::apply(x, window)?.into(), order()?.2.into()),
                "count_if_gt_3" => vec![("a loop", loops()?.0.into())],
                "mean_abs_dev" => vec![("a loop", loops()?.1.into())],
                "zscore" => vec![("reductions", loops()?.2.into())],
                "max_drawdown" => vec![("a loop", loops()?.3.into())],
                "decay_mean" => vec![("a loop", loops()?.4.into())],
                other => panic!("unknown function {other}"),
            }
        }};
    }
    Ok(if case["dtype"] == "i64" { run!(integers) } else { run!(floats) })
}

/// Checks the outputs from `skipped` on. Errors are measured against the expected value, or `floor` if that is greater.
fn check(case: &Json, skipped: usize, floor: f64) {
    let expected: Vec<_> = match case["out_dtype"] == "i64" {
        true => integers(&case["expected"])
            .into_iter()
            .map(|value| value.map(|value| Value::Integer(value.into())))
            .collect(),
        false => floats(&case["expected"]).into_iter().map(|value| value.map(Value::Float)).collect(),
    };
    for (form, got) in results(&device(), case).unwrap_or_else(|error| panic!("{}: {error}", case["id"])) {
        let got = if skipped == 0 { got } else { got.slice(skipped..skipped + expected.len()).unwrap() };
        let context = || format!("{} after {skipped} rows, as {form}", case["id"]);
        assert_matches(
            &vec![values(&got)],
            &vec![expected.clone()],
            |got, expected| got.is_close(expected, 1e-9, floor),
            context,
        );
    }
}

/// A test for each function, so that on a GPU their kernels can be compiled in separate processes.
macro_rules! aggregations {
    ($($function:ident)*) => {
        mod aggregations {
            use super::{cases, check};

            $(#[test]
            fn $function() {
                let mut own = cases("aggregations.jsonl");
                own.retain(|case| case["function"] == stringify!($function));
                assert!(!own.is_empty());
                own.iter().for_each(|case| check(case, 0, 1.0));
            })*

            #[test]
            fn every_function_has_a_test() {
                for case in cases("aggregations.jsonl") {
                    assert!($(case["function"] == stringify!($function))||*, "{}", case["id"]);
                }
            }
        }
    };
}
aggregations!(
    count sum mean min max argmax first last var std skew kurt cov corr median quantile rank count_if_gt_3 mean_abs_dev
    zscore max_drawdown decay_mean
);

#[test]
fn hard() {
    cases("hard.jsonl").iter().for_each(|case| check(case, 0, 0.0));
}

/// The case amid other rows: nulls where those leave its windows as they were, or else groups of large values.
fn embedded(case: &Json, before: usize) -> Json {
    let (mut case, rows) = (case.clone(), case["rows"].as_u64().unwrap() as usize);
    let sees_nulls = ["argmax", "decay_mean", "count_if_gt_3", "rank"].iter().any(|name| case["function"] == *name);
    let amid_nulls = case["window"]["kind"] == "fixed" && case.get("groups").is_none() && !sees_nulls;
    if !amid_nulls && case.get("groups").is_none() {
        case["groups"] = vec![0; rows].into();
    }
    let pad = |list: &mut Json, first: Json, last: Json| {
        if let Some(own) = list.as_array() {
            *list = [vec![first; before], own.clone(), vec![last; 700]].concat().into();
        }
    };
    let filler = if amid_nulls { Json::Null } else { 123_456_789_012_i64.into() };
    for (field, value) in case.as_object_mut().unwrap() {
        match field.as_str() {
            "values" | "values2" => pad(value, filler.clone(), filler.clone()),
            "groups" => pad(value, i64::MIN.into(), i64::MAX.into()),
            "order" => pad(value, 0.into(), 0.into()),
            "window" => ["start", "end"]
                .into_iter()
                .filter(|_| value["kind"] == "custom")
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|edge| pad(&mut value[edge], 0.into(), 0.into())),
            _ => {}
        }
    }
    case
}

#[test]
fn hard_across_tile_edges() {
    // Tiles hold 384, 640 or 896 outputs on a GPU, and 1,024 on the CPU.
    for case in cases("hard.jsonl").iter().filter(|case| case["window"]["step"].as_u64().unwrap_or(1) == 1) {
        for edge in [384, 640, 896, 1024] {
            [1, 4, 7].into_iter().for_each(|rows_before_edge| {
                check(&embedded(case, edge - rows_before_edge), edge - rows_before_edge, 0.0)
            });
        }
    }
}
