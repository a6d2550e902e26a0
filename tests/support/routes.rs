//! Runs a call by every route that the engine has, and compares the results.

#[path = "simulator.rs"]
pub mod simulator;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::generated::{Compiled, Reruns, Udf};
use rolling::internal::{Walk, with_walk};
use rolling::prelude::*;
use rolling::{AnyCall, AnyColumn, Call, ElementType, Error};

/// The device under test. With `ROLLING_DEVICE=gpu`, a missing GPU fails the test.
pub fn device() -> Device {
    Device::auto().unwrap()
}

pub fn random(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

/// Values from `draw`, of which about `null_share` are null.
pub fn rows<T>(seed: u64, count: usize, null_share: f64, mut draw: impl FnMut(&mut SmallRng) -> T) -> Vec<Option<T>> {
    let mut random = random(seed);
    (0..count).map(|_| Some(draw(&mut random)).filter(|_| !random.random_bool(null_share))).collect()
}

pub fn floats(seed: u64, count: usize, null_share: f64) -> Vec<Option<f64>> {
    rows(seed, count, null_share, |random| random.random_range(1.0..6.0))
}

/// A value as it is compared: floats by their bits, except that all NaNs are one.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Integer(i128),
    Float(f64),
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan(),
            _ => false,
        }
    }
}

impl Value {
    pub fn is_close(self, expected: Self, tolerance: f64, floor: f64) -> bool {
        match (self, expected) {
            (Self::Float(a), Self::Float(b)) if b.is_finite() => (a - b).abs() <= tolerance * b.abs().max(floor),
            _ => self == expected,
        }
    }
}

pub fn values(column: &AnyColumn) -> Vec<Option<Value>> {
    macro_rules! read {
        ($($element:ident $t:ty => $variant:ident),*) => {
            match column.element_type() {
                $(ElementType::$element => {
                    let rows = column.typed::<$t>().unwrap().to_vec().unwrap();
                    rows.into_iter().map(|row| row.map(|value| Value::$variant(Cast::cast(value)))).collect()
                })*
                other => panic!("the tests do not read {other}"),
            }
        };
    }
    read!(
        Bool bool => Integer, I8 i8 => Integer, I16 i16 => Integer, I32 i32 => Integer, I64 i64 => Integer,
        I128 i128 => Integer, U8 u8 => Integer, U16 u16 => Integer, U32 u32 => Integer, U64 u64 => Integer,
        U128 u128 => Integer, F32 f32 => Float, F64 f64 => Float
    )
}

pub type Table = Vec<Vec<Option<Value>>>;

pub fn table(call: impl Into<AnyCall>) -> Table {
    call.into().run().unwrap().iter().map(values).collect()
}

/// The call by every route but the CPU's as written: on the device under test, with each of the CPU's walks, and on the
/// simulated GPU. `call` puts its columns on the device that it is given.
pub fn faster_routes<U: Udf + Compiled>(call: &dyn Fn(&Device) -> Call<U>) -> Vec<(String, AnyCall)> {
    // Without a plan, a row that walks alone runs the function as written.
    let walks = &[Walk::Abreast, Walk::Staggered, Walk::Alone][..if U::TABLES > 0 { 3 } else { 2 }];
    let mut routes = real_routes(&|device| call(device).into(), if U::LOOPS.is_empty() { &[] } else { walks });
    // The simulator needs no GPU, so a run on one does not spend its time there.
    if cfg!(feature = "gpu") && device().ordinal().is_none() {
        routes.push(("the simulator".into(), simulator::simulated(call(&Device::cpu()))));
    }
    routes
}

fn real_routes(call: &dyn Fn(&Device) -> AnyCall, walks: &[Walk]) -> Vec<(String, AnyCall)> {
    let device = device();
    let mut routes = vec![(device.to_string(), call(&device))];
    match device.ordinal() {
        Some(_) => routes.push((format!("{device}, as written"), call(&device).as_written())),
        None => routes.extend(walks.iter().map(|&walk| (format!("{walk:?}"), with_walk(call(&device), walk)))),
    }
    routes
}

/// The call's results by each faster route. It asserts that none needed the function as written to put it right.
#[track_caller]
pub fn faster_ways<U: Udf + Compiled>(call: impl Fn(&Device) -> Call<U>) -> Vec<(String, Table)> {
    run_without_reruns(faster_routes(&call), U::reruns(), U::CODE.name)
}

#[track_caller]
fn run_without_reruns(routes: Vec<(String, AnyCall)>, reruns: &Reruns, name: &str) -> Vec<(String, Table)> {
    let before = reruns.count();
    let results = routes.into_iter().map(|(route, call)| (route, table(call))).collect();
    assert_eq!(reruns.count(), before, "`{name}` was run again as written");
    results
}

/// Those, and the CPU's as written.
#[track_caller]
pub fn every_way<U: Udf + Compiled>(call: impl Fn(&Device) -> Call<U>) -> Vec<(String, Table)> {
    let mut results = faster_ways(&call);
    results.push(("the CPU, as written".into(), table(call(&Device::cpu()).as_written())));
    results
}

/// Asserts that every route reports a panic at this row.
#[track_caller]
pub fn assert_panics_at<U: Udf + Compiled>(row: usize, context: &str, call: impl Fn(&Device) -> Call<U>) {
    for (route, call) in faster_routes(&call) {
        let got = call.run();
        assert!(matches!(got, Err(Error::Panic { row: got, .. }) if got == row), "{context}, on {route}: {got:?}");
    }
}

#[track_caller]
pub fn assert_matches(
    got: &Table,
    expected: &Table,
    same: impl Fn(Value, Value) -> bool,
    context: impl Fn() -> String,
) {
    let shape = |table: &Table| table.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(shape(got), shape(expected), "{}", context());
    for (column, (got, expected)) in got.iter().zip(expected).enumerate() {
        for (row, (&got, &expected)) in got.iter().zip(expected).enumerate() {
            let agree =
                got.zip(expected).map_or(got.is_none() == expected.is_none(), |(got, expected)| same(got, expected));
            assert!(agree, "{}: column {column}, row {row} is {got:?}, not {expected:?}", context());
        }
    }
}

/// Asserts that every route gives the bits that the CPU gives with the function as written.
#[track_caller]
pub fn assert_same_bits<U: Udf + Compiled>(context: &str, call: impl Fn(&Device) -> Call<U>) {
    let expected = table(call(&Device::cpu()).as_written());
    for (route, got) in faster_ways(call) {
        assert_matches(&got, &expected, |got, expected| got == expected, || format!("{context}, on {route}"));
    }
}
