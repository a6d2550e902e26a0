//! Calls the compiler as a program would at run time.

use std::path::Path;

use rolling_compiler::{Compiled, Compiler, DeviceBuild, Error, Settings};

/// The cache is the one that the macros use, which has the toolchain's libraries already.
fn compile(device: DeviceBuild, source: &str) -> Result<Compiled, Vec<Error>> {
    let mut settings = Settings::new(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("rolling"), source);
    settings.device = device;
    Compiler::new(settings).compile(source)
}

fn only_error(device: DeviceBuild, source: &str) -> String {
    let [error] = &compile(device, source).unwrap_err()[..] else { panic!("there was more than one error") };
    error.to_string()
}

const SCALED: &str = "
    const SCALE: f64 = 2.5;
    #[rolling_udf]
    fn scaled(x: Masked<f64>) -> Masked<f64> { x * SCALE }
";

#[test]
fn source_gives_host_code_and_ptx_and_a_check_gives_no_ptx() {
    let compiled = compile(DeviceBuild::Full, SCALED).unwrap();
    let [function] = &compiled.functions[..] else { panic!("there was not one function") };
    assert_eq!((&*function.name, &*function.path), ("scaled", "source::scaled"));
    let literal = format!("{:016X}", 2.5f64.to_bits());
    assert!(function.ptx[0].contains(".entry") && function.ptx[0].contains(&literal));
    assert!(syn::parse_file(&compiled.host_code).is_ok() && compiled.host_code.contains("deflated_ptx"));

    let checked = compile(DeviceBuild::Check, SCALED).unwrap();
    assert!(checked.functions[0].ptx.is_empty() && !checked.host_code.contains("deflated_ptx"));
    let error = only_error(DeviceBuild::Check, &SCALED.replace("x * SCALE", "x * true"));
    assert!(error.starts_with("4:50: this does not build for the GPU"), "{error}");
}

#[test]
fn an_error_has_the_users_line_and_column() {
    for (old, new, start) in [
        ("x * SCALE", "x * * ;", "4:54: expected an expression"),
        ("x * SCALE", "dbg!(x)", "4:48: a rolling function cannot do I/O"),
        ("x * SCALE", "x * SCAL", "4:52: `SCAL` is out of reach"),
        ("x: Masked<f64>", "x: Masked<char>", "4:25: the values must be numbers"),
        ("#[rolling_udf]", "", "1:1: there is nothing to compile"),
    ] {
        let error = only_error(DeviceBuild::Full, &SCALED.replace(old, new));
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn a_cache_that_cannot_be_made_is_named_in_the_error() {
    let cache = tempfile::tempdir().unwrap();
    let settings = Settings::new(cache.path().join("file/cache"), "test");
    std::fs::write(cache.path().join("file"), "").unwrap();
    let errors = Compiler::new(settings).compile(SCALED).unwrap_err();
    assert!(errors[0].message.contains("file/cache"), "{errors:?}");
}

#[test]
fn a_float_remainder_that_cannot_be_made_exact_is_refused() {
    let source = SCALED.replace("x * SCALE", "macro_rules! wrap { ($x:expr) => { $x % SCALE } } x.map(|x| wrap!(x))");
    let error = only_error(DeviceBuild::Full, &source);
    assert!(error.starts_with("4:8: ") && error.contains("float remainder"), "{error}");
}

#[test]
fn a_function_can_return_a_struct() {
    let source = "#[derive(Output)] struct Ends { low: Masked<f64>, high: Masked<f64> }
        #[rolling_udf] fn ends(w: Window<f64>) -> Ends { Ends { low: w.first(), high: w.last() } }";
    assert!(compile(DeviceBuild::Check, source).unwrap().host_code.contains("derive (Output)"));
    let error = only_error(DeviceBuild::Check, &source.replace("low: Masked<f64>", "low: String"));
    assert!(error.starts_with("1:38: a field of a result is one column"), "{error}");
}
