//! Grouping, matrices, ranks within groups and arithmetic on columns, each against a plain calculation.

mod arithmetic;
mod grouping;
mod ranks;

use rolling::Device;

fn device() -> Device {
    Device::auto().unwrap()
}
