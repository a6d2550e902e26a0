//! Writes a rolling function for each seed of `GENERATED_SEEDS`, such as `100..150`, with a test for it.

mod expressions;
mod statements;

use std::path::Path;
use std::{env, fs};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// What an ordinary test run checks.
const SAMPLE: &str = "0..8";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An integer of any type. It is read as an `i64`.
    Integer,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Scalar,
    /// A value that is exact in every sum, such as a closure's input. Reductions may regroup sums of others.
    Exact,
    Local,
    /// An `i64` or an `f64` that may be assigned to.
    Total,
    Window,
    /// A total that a loop's body assigns to, and that its iterator therefore cannot borrow.
    Busy,
}

#[derive(Clone)]
struct Variable {
    name: String,
    kind: Kind,
    role: Role,
}

/// Writes one function.
struct Writer {
    random: SmallRng,
    variables: Vec<Variable>,
    /// The loops and reductions that may still be written. Each costs seconds to build.
    loops: u32,
    reductions: u32,
    /// What `return` gives, where one may stand.
    early_result: Option<&'static str>,
    /// Whether only scalars and exact values may be read, as in a map that could be shared.
    is_shareable: bool,
    /// The items for the top of the function.
    items: Vec<&'static str>,
}

impl Writer {
    fn below(&mut self, count: u32) -> u32 {
        self.random.random_range(0..count)
    }

    fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(&mut self.random).expect("there is an option").clone()
    }

    fn any_kind(&mut self) -> Kind {
        self.pick(&[Kind::Integer, Kind::Float])
    }

    /// The variables that have not been shadowed.
    fn visible(&self, wanted: impl Fn(&Variable) -> bool) -> Vec<Variable> {
        let plain = |variable: &Variable| variable.name.trim_start_matches("r#").to_owned();
        let is_last = |index: usize| {
            self.variables[index + 1..].iter().all(|later| plain(later) != plain(&self.variables[index]))
        };
        (0..self.variables.len())
            .filter(|&index| is_last(index))
            .map(|index| self.variables[index].clone())
            .filter(wanted)
            .collect()
    }

    /// Names are few, so that they often shadow each other and the scalars.
    fn declare(&mut self, kind: Kind, role: Role) -> String {
        let name = self.pick(&["x", "y", "v", "r#v", "n", "k", "s"]);
        self.declare_as(name, kind, role)
    }

    fn declare_as(&mut self, name: &str, kind: Kind, role: Role) -> String {
        self.variables.push(Variable { name: name.into(), kind, role });
        name.into()
    }

    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.variables.len(), self.early_result, self.is_shareable);
        let written = write(self);
        self.variables.truncate(before.0);
        (self.early_result, self.is_shareable) = (before.1, before.2);
        written
    }

    fn needs(&mut self, item: &'static str) {
        if !self.items.contains(&item) {
            self.items.push(item);
        }
    }
}

fn function(seed: u64) -> String {
    let (random, variables, items) = (SmallRng::seed_from_u64(seed), Vec::new(), Vec::new());
    let mut writer =
        Writer { random, variables, loops: 0, reductions: 0, early_result: None, is_shareable: false, items };
    (writer.loops, writer.reductions) =
        writer.pick(&[(1, 0), (1, 0), (2, 0), (3, 0), (1, 1), (2, 1), (0, 1), (0, 2), (0, 3)]);
    let types = writer.pick(&[&["i32"][..], &["f64"], &["f64"], &["u8"], &["i64"], &["i32", "f64"], &["f64", "u8"]]);
    let mut params = Vec::new();
    for (name, ty) in ["a", "b"].into_iter().zip(types) {
        writer.declare_as(name, if *ty == "f64" { Kind::Float } else { Kind::Integer }, Role::Window);
        params.push(format!("{name}: Window<{ty}>"));
    }
    writer.declare_as("k", Kind::Integer, Role::Scalar);
    writer.declare_as("s", Kind::Float, Role::Scalar);
    let (output, early, result) = writer.pick(&[
        ("i64", "-1", "whole ^ (real * 8.0) as i64"),
        ("f64", "-1.5", "real + whole as f64"),
        ("Option<f64>", "None", "(whole % 7 != 0).then_some(real)"),
        ("(i64, f64)", "(-1, 0.5)", "(whole, real)"),
        ("(Masked<i32>, f32)", "(Masked::null(), 1.0)", "(Masked::new(whole as i32), real as f32)"),
    ]);
    writer.early_result = Some(early);
    writer.declare_as("whole", Kind::Integer, Role::Total);
    writer.declare_as("real", Kind::Float, Role::Total);
    let mut body = String::new();
    while writer.loops + writer.reductions > 0 {
        body += &writer.statement(2);
    }
    let (params, items, windows) = (params.join(", "), writer.items.concat(), ["a", "b"][..types.len()].join(", "));
    format!(
        "#[rolling_udf]\nfn seed_{seed}({params}, k: i64, s: f64, t: &[i64]) -> {output} {{\n{items}\
         let (mut whole, mut real) = (1i64, 0.5f64);\n{body}{result}\n}}\n\
         agrees_with_plain_rust!(test_seed_{seed}: seed_{seed}({windows}; 3, 1.5, &[4, 0, 9, 2, 7, 1]));\n\n"
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=GENERATED_SEEDS");
    let seeds = env::var("GENERATED_SEEDS").unwrap_or(SAMPLE.into());
    let (first, end) = seeds.split_once("..").ok_or("GENERATED_SEEDS must be a range, such as 100..150")?;
    let source: String = (first.parse()?..end.parse()?).map(function).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("functions.rs"), source)?)
}
