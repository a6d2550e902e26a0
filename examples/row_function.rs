//! A function of one row, with no window: a fair price from whichever of a quote's fields are present.

use rolling::prelude::*;

#[rolling_udf]
fn fair_price(bid: Masked<f64>, ask: Masked<f64>, last_ticks: Masked<i32>, tick: f64) -> (Masked<f64>, Masked<bool>) {
    let mid = (bid + ask) / 2.0;
    let price = if mid.is_null() { last_ticks.cast::<f64>() * tick } else { mid };
    // False if either side is known to be bad, and null if that cannot be told.
    (price, bid.greater(0.0).and(ask.greater(bid)))
}

fn main() -> rolling::Result<()> {
    let device = Device::auto()?;
    let bid = device.upload(&[Some(9.5), None, Some(-1.0), Some(10.5), None])?;
    let ask = device.upload(&[Some(10.0), Some(10.0), None, Some(10.0), None])?;
    let last = device.upload(&[None, Some(39), Some(41), Some(40), None])?;

    let (price, is_sane) = fair_price::apply(&bid, &ask, &last, 0.25)?;
    let (price, is_sane) = (price.to_vec()?, is_sane.to_vec()?);
    println!("prices {price:?}\nsane {is_sane:?}");
    assert_eq!(price, [Some(9.75), Some(9.75), Some(10.25), Some(10.25), None]);
    assert_eq!(is_sane, [Some(true), None, Some(false), Some(false), None]);
    Ok(())
}

#[test]
fn agrees_with_working_it_out() {
    main().unwrap();
}
