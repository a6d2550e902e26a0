//! Structs as results, whose fields name the columns.

use rolling::prelude::*;
use rolling::{Columns, ElementType, Stream};

use crate::support::{assert_same_bits, device, floats, table};

#[rolling_helper]
type Count = u8;

#[rolling_helper]
#[derive(Clone, Copy, Debug, PartialEq, Output)]
struct Bar<T> {
    high: T,
    r#move: Masked<T>,
    rises: Option<Count>,
}

#[rolling_udf(types(f64))]
fn bar<T: Number>(w: Window<T>) -> Option<Bar<T>> {
    let first = w.first().get()?;
    let rises = w.valid().filter(|&x| x > first).count() as Count;
    Some(Bar { high: w.max().get()?, r#move: w.last() - first, rises: (rises > 0).then_some(rises) })
}

fn prices() -> Column<f64> {
    device().upload(&[Some(4.0), Some(1.0), Some(3.0), None, Some(2.0)]).unwrap()
}

fn pairs() -> Rolling {
    Rolling::rows(2).min_periods(1)
}

#[track_caller]
fn assert_bars_of_pairs(Columns::<Bar<f64>> { high, r#move, rises }: &Columns<Bar<f64>>) {
    assert_eq!(high.to_vec().unwrap(), [Some(4.0), Some(4.0), Some(3.0), Some(3.0), None]);
    assert_eq!(r#move.to_vec().unwrap(), [Some(0.0), Some(-3.0), Some(2.0), None, None]);
    assert_eq!(rises.to_vec().unwrap(), [None, None, Some(1), None, None]);
}

#[test]
fn each_field_is_a_column_by_every_route() {
    assert_bars_of_pairs(&bar::apply(&prices(), &pairs()).unwrap());
    let rows = floats(1, 1201, 0.1);
    assert_same_bits("bar", |device| bar::call(&device.upload(&rows).unwrap(), &Rolling::rows(20).min_periods(15)));
}

#[test]
fn every_form_of_call_gives_the_struct_of_columns() {
    assert_bars_of_pairs(&bar::call(&prices(), &Rolling::rows(3)).run_also_over(&[pairs()]).unwrap()[1]);
    assert_bars_of_pairs(&bar::call(&prices(), &pairs()).enqueue().unwrap().wait().unwrap());

    let mut target = Columns::<Bar<f64>> { high: prices(), r#move: prices(), rises: device().upload(&[0; 5]).unwrap() };
    bar::call(&prices(), &pairs()).run_into(&mut target).unwrap();
    assert_bars_of_pairs(&target);

    let mut stream = Stream::new(&device());
    let mut parts = stream.push(bar::call(&prices().to_device(&Device::cpu()).unwrap(), &pairs())).unwrap();
    parts.extend(stream.finish().unwrap());
    assert_bars_of_pairs(&parts[0].columns);
}

#[rolling_udf]
mod marked {
    use rolling::prelude::*;

    #[derive(Clone, Copy, rolling::Output)]
    pub struct Parts {
        whole: i64,
        is_exact: bool,
    }

    #[rolling_udf]
    pub fn parts(x: Masked<f64>) -> (i8, Masked<Parts>) {
        (7, x.map(|x| Parts { whole: (x / 2.0) as i64, is_exact: (x / 2.0).fract() == 0.0 }))
    }
}

#[test]
fn a_struct_can_be_masked_and_be_a_part_of_a_tuple() {
    let (seven, parts) = marked::parts::apply(&prices()).unwrap();
    assert_eq!(seven.to_vec().unwrap(), [Some(7); 5]);
    assert_eq!(parts.whole.to_vec().unwrap(), [Some(2), Some(0), Some(1), None, Some(1)]);
    assert_eq!(parts.is_exact.to_vec().unwrap(), [Some(true), Some(false), Some(false), None, Some(true)]);
}

#[rolling_helper]
#[derive(Output)]
struct Centre<T> {
    mean: Masked<T>,
}

#[rolling_udf]
mod public {
    use rolling::prelude::*;

    #[rolling_udf(types(i32))]
    pub fn centre<T: Number>(w: Window<T>) -> super::Centre<T::Real> {
        super::Centre { mean: w.mean() }
    }
}

#[test]
fn a_struct_can_be_less_public_than_its_function() {
    let centres = public::centre::apply(&device().upload(&[1, 2]).unwrap(), &pairs()).unwrap();
    assert_eq!(centres.mean.to_vec().unwrap(), [Some(1.0), Some(1.5)]);
}

#[test]
fn a_program_tells_the_names_of_a_struct_that_is_the_whole_result() {
    let program = bar::programs()[0];
    assert_eq!(program.result_names(), Some(&["high", "move", "rises"][..]));
    assert_eq!(program.results(), [ElementType::F64, ElementType::F64, ElementType::U8]);
    assert_eq!(marked::parts::programs()[0].result_names(), None);
}

/// Declares a function whose results are the window's rows, under these names.
macro_rules! rows_named {
    ($($name:ident)*) => {
        #[rolling_udf]
        mod widest {
            use rolling::prelude::*;

            #[derive(Output)]
            pub struct Rows { $($name: Masked<f64>),* }

            #[rolling_udf]
            pub fn rows(w: Window<f64>) -> Rows {
                let [$($name),*] = core::array::from_fn(|row| w.at(row));
                Rows { $($name),* }
            }
        }
    };
}
rows_named! {
    a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7 e0 e1 e2 e3 e4 e5 e6
    e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7
}

#[test]
fn a_struct_has_up_to_64_columns() {
    let rows = floats(2, 300, 0.0);
    let call = |device: &Device| widest::rows::call(&device.upload(&rows).unwrap(), &Rolling::rows(64));
    let (input, results) = (crate::support::values(&device().upload(&rows).unwrap()), table(call(&device())));
    assert_eq!(results.len(), 64);
    for (place, column) in results.iter().enumerate() {
        assert_eq!(column[63..], input[place..][..300 - 63]);
    }
    assert_same_bits("64 columns", call);
}
