#[rolling_udf]
fn from_an_included_file(w: Window<f64>) -> f64 {
    w.valid().fold(0.0, |total, x| total * 0.5 + x)
}
