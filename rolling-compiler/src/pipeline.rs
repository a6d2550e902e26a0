//! Takes one marked item through the phases.

use std::collections::HashSet;
use std::sync::Mutex;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Item};

use crate::analyse::lower::Lowered;
use crate::analyse::reach::Crate;
use crate::analyse::{Analysed, analyse};
use crate::build::{Builder, Failure, Loops, Module, in_parallel};
use crate::emit::{self, DeviceCrate};
use crate::parse::{Function, Mistakes, Unit, validate, with_listed_types};
use crate::{DeviceBuild, Settings};

/// Compiles rolling functions. It reads the crate's files and builds its dependencies at most once, so make a new one
/// when those change.
pub struct Compiler {
    pub(crate) builder: Builder,
    pub(crate) krate: Crate,
    /// The messages of the `Problem::General`s that the macros have reported.
    pub(crate) reported: Mutex<HashSet<String>>,
}

/// A unit that has compiled.
pub struct Output {
    /// The marked item, and all that goes with it.
    pub host: TokenStream,
    /// For each function, the module for each of its lists of types. There are none unless PTX is built.
    pub modules: Vec<Vec<Module>>,
}

pub enum Problem {
    Mistakes(Mistakes),
    /// Its cause is outside the marked item, so other items may have the same problem.
    General(Error),
    /// rustc refused the device crate. It may refuse the host's code for the same reason.
    Device(Error),
}

impl Compiler {
    /// Nothing is read or written until there is something to compile.
    pub fn new(settings: Settings) -> Self {
        Self { krate: Crate::new(&settings), builder: Builder::new(settings), reported: Mutex::default() }
    }

    pub(crate) fn run(&self, unit: &mut Unit) -> Result<Output, Problem> {
        self.validate(unit).map_err(Problem::Mistakes)?;
        let mut missed = HashSet::new();
        loop {
            let before = missed.len();
            let result = self.attempt(unit, &mut missed);
            if missed.len() == before {
                return result;
            }
        }
    }

    /// If this adds to `missed`, it has failed for want of those names.
    fn attempt(&self, unit: &Unit, missed: &mut HashSet<String>) -> Result<Output, Problem> {
        let Settings { device, overflow_checks, .. } = self.builder.settings;
        let functions = analyse(unit, &self.krate, missed, overflow_checks);
        let refusal = functions.iter().find_map(|function| function.reached.refusal.as_ref());
        if let Some(refusal) = refusal.filter(|_| device != DeviceBuild::CpuOnly) {
            return Err(Problem::General(refusal.clone()));
        }
        let kernels = Vec::from_iter(functions.iter().map(|of| emit::kernel(&of.function, &of.lowered)));
        let for_device = functions.iter().zip(&kernels).filter(|_| self.builder.is_active());
        let device_crates = Vec::from_iter(for_device.map(|(function, kernel)| DeviceCrate::new(function, kernel)));
        let modules = self.build(&functions, &device_crates, missed)?;

        let mut inside = emit::checked_copies(&functions);
        for (index, function) in unit.functions.iter().enumerate() {
            let mut built = Vec::new();
            if !modules[index].is_empty() {
                let places = emit::places(device_crates[index].written_lines(), &function.item.sig.ident.span().file());
                built.extend(modules[index].iter().map(|module| emit::device_code(module, &places)));
            }
            inside.extend(emit::interface(function, &kernels[index], &functions[index].lowered, built));
        }
        inside.extend(emit::watched_files(&functions));
        Ok(Output { host: self.with_name_checks(unit.item.clone(), &unit.functions, unit.site, inside), modules })
    }

    fn validate(&self, unit: &mut Unit) -> Result<(), Mistakes> {
        // An editor does not say where the crate's files are, so a helper's alias cannot be looked up.
        let Settings { device, crate_root, .. } = &self.builder.settings;
        let trusts_names = *device == DeviceBuild::Skip && crate_root.is_none();
        match validate(unit, trusts_names) {
            Err(Mistakes::InSignature(_)) => {
                let item = with_listed_types(&unit.item, &unit.functions);
                unit.add_helpers(&self.krate.reached_from(&item, unit.site, &HashSet::new()).items());
                validate(unit, trusts_names)
            }
            verdict => verdict,
        }
    }

    /// Builds every function for each of its lists of types, on all cores.
    fn build(
        &self,
        functions: &[Analysed],
        device_crates: &[DeviceCrate],
        missed: &mut HashSet<String>,
    ) -> Result<Vec<Vec<Module>>, Problem> {
        let mut jobs = Vec::new();
        for (index, (of, device_crate)) in functions.iter().zip(device_crates).enumerate() {
            let instances = of.function.built_instances().into_iter();
            let loops = loops_of(&of.lowered);
            jobs.extend(instances.map(|types| (index, device_crate.text_for(&types), &of.reached.crates, loops)));
        }
        let mut modules = Vec::from_iter(functions.iter().map(|_| Vec::new()));
        let results = in_parallel(&jobs, |(_, source, crates, loops)| self.builder.function(source, crates, *loops));
        for (&(index, ..), result) in jobs.iter().zip(results) {
            let name = functions[index].function.item.sig.ident.span();
            modules[index].extend(result.map_err(|failure| match failure {
                Failure::Code(output) => {
                    let quoted = output.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
                    let names = quoted.flat_map(|path| path.split("::"));
                    missed.extend(names.filter_map(|name| functions[index].reached.doubts.get(name)).cloned());
                    Problem::Device(emit::errors::explain(&device_crates[index], &output, name))
                }
                general => Problem::General(Error::new(name, general)),
            })?);
        }
        Ok(modules)
    }

    /// The `item`, with `inside` in the scope of its functions, and with the checks that its names mean the same to the
    /// GPU's build.
    pub(crate) fn with_name_checks(
        &self,
        item: Item,
        functions: &[Function],
        site: Span,
        inside: TokenStream,
    ) -> TokenStream {
        if self.builder.settings.device == DeviceBuild::CpuOnly {
            return emit::item_with(item, functions, inside);
        }
        let [beside, checks] = self
            .krate
            .name_checks(&with_listed_types(&item, functions), site)
            .map(|checks| emit::compiled_only(&checks));
        let item = emit::item_with(item, functions, quote!(#inside #checks));
        quote!(#item #beside)
    }
}

fn loops_of(Lowered { loops, tables, is_bulky, notes, .. }: &Lowered) -> Loops {
    match (loops.len(), tables) {
        (0, 0) => Loops::AsWritten,
        _ if *is_bulky || !notes.is_empty() => Loops::Mixed,
        (0, _) => Loops::InPlan,
        _ => Loops::Lowered,
    }
}
