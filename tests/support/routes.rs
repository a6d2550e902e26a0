//! Runs a call by every route that the engine has, and compares the results.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::engine::{Compiled, Udf, Walk, run_untyped, with_walk};
use rolling::prelude::*;
use rolling::{AnyColumn, Call, ElementType};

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

fn table(results: rolling::Result<Vec<Vec<AnyColumn>>>) -> Table {
    results.unwrap().iter().flatten().map(values).collect()
}

/// The call's results by every route that is not the CPU's as written: the device under test, each of the CPU's walks,
/// and the GPU's kernels stepped through on the host. `call` puts its columns on the device that it is given.
///
/// It asserts that none needed the function as written to put it right.
#[track_caller]
pub fn faster_ways<U: Udf + Compiled>(call: impl Fn(&Device) -> Call<U>) -> Vec<(String, Table)> {
    let (device, cpu, reruns) = (device(), Device::cpu(), U::reruns().count());
    let mut results = vec![(device.to_string(), table(run_untyped(call(&device))))];
    // The other routes need no GPU, so a run on one spends its time there.
    if device.ordinal().is_some() {
        results.push((format!("{device}, as written"), table(run_untyped(call(&device).as_written()))));
    } else {
        // Without a plan, a row that walks alone runs the function as written.
        let walks = [Walk::Abreast, Walk::Staggered].into_iter().chain((U::TABLES > 0).then_some(Walk::Alone));
        for walk in walks.filter(|_| !U::LOOPS.is_empty()) {
            results.push((format!("{walk:?}"), table(run_untyped(with_walk(call(&cpu), walk)))));
        }
        #[cfg(feature = "gpu")]
        results.push(("the simulator".into(), table(rolling::engine::simulate(call(&cpu)))));
    }
    assert_eq!(U::reruns().count(), reruns, "`{}` was run again as written", U::CODE.name);
    results
}

/// Those, and the CPU's as written.
#[track_caller]
pub fn every_way<U: Udf + Compiled>(call: impl Fn(&Device) -> Call<U>) -> Vec<(String, Table)> {
    let mut results = faster_ways(&call);
    results.push(("the CPU, as written".into(), table(run_untyped(call(&Device::cpu()).as_written()))));
    results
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
    let expected = table(run_untyped(call(&Device::cpu()).as_written()));
    for (route, got) in faster_ways(call) {
        assert_matches(&got, &expected, |got, expected| got == expected, || format!("{context}, on {route}"));
    }
}
