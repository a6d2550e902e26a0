//! Finds the code that a function can reach, which is all that its device crate holds.
//!
//! - `neighbours` picks the items that it needs from its own marked module.
//! - `index` lists the modules and items of the user's crate, from its source files. A macro is given only the item that
//!   it stands on, so there is no other way to see a helper, its `impl`s, or the `use` that names it.
//! - `resolve` follows one path through that list, as rustc would.
//! - `gather` follows every path of a function, and of each helper that it finds.

mod gather;
mod index;
mod neighbours;
mod resolve;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Item;

use self::gather::Gatherer;
use self::index::Index;
pub use self::index::{Excerpt, with_real_spans};
pub use self::neighbours::Neighbours;
use self::resolve::{Found, Resolver, Target};
use super::names::{Outside, Survey};
use crate::{DeviceBuild, Settings};

/// The crate that is being compiled. Its files are read only if some function needs them.
pub struct Crate {
    root: Option<PathBuf>,
    dependencies: BTreeSet<String>,
    pub is_cpu_only: bool,
    may_have_helpers: OnceLock<bool>,
    index: OnceLock<Index>,
}

/// What a function reaches outside its marked item.
#[derive(Default)]
pub struct Reached {
    /// The text of its device crate up to the marked item: the helpers, in modules like those that they came from.
    pub parts: Vec<Part>,
    /// The dependencies that it uses, by the names that it knows them by.
    pub crates: BTreeSet<String>,
    /// Why it cannot be built for the GPU, at the token through which it reaches the cause.
    pub refusal: Option<syn::Error>,
    /// Advice on an `impl` that was left out, which may explain an error of the GPU's build.
    pub omission: Option<String>,
    /// The words of the paths into other crates that were left out, since they may be under a false `cfg`, or be no
    /// paths at all.
    pub doubts: HashSet<String>,
    /// The files of helpers that the host's build may not read.
    pub conditional_files: BTreeSet<String>,
    /// Whether it may run code that is not among the `parts`, such as a dependency's.
    pub has_unseen_code: bool,
    /// Whether a helper uses something of the marked item.
    pub leads_back: bool,
    pub names: HelperNames,
}

pub enum Part {
    /// The start of a module, up to its brace. The modules around the marked item are left open.
    Open(String),
    Close,
    /// A `use` that leads to one of the other parts, or to a dependency; or an error under a `cfg`.
    Import(String),
    /// A helper, or a `use` of something in `core`.
    Item(Excerpt),
}

/// What it takes to find a helper by its name alone, without knowing its module.
#[derive(Default)]
pub struct HelperNames {
    pub modules: HashSet<String>,
    /// The names that an `as` has given to something.
    pub renamed: HashSet<String>,
    /// Whether some path could lead to more than one place.
    are_ambiguous: bool,
}

impl Reached {
    pub fn items(&self) -> Vec<Item> {
        self.parts.iter().filter_map(|part| if let Part::Item(item) = part { item.parse() } else { None }).collect()
    }

    /// Whether a name that only one of the `items` has is sure to mean that item.
    pub fn has_unique_names(&self) -> bool {
        !self.has_unseen_code && !self.leads_back && !self.names.are_ambiguous
    }
}

impl Crate {
    pub fn new(settings: &Settings) -> Self {
        let dependencies = settings.package.iter().flat_map(|package| package.dependencies.keys()).cloned().collect();
        let is_cpu_only = settings.device == DeviceBuild::CpuOnly;
        let (may_have_helpers, index) = Default::default();
        Self { root: settings.crate_root.clone(), dependencies, is_cpu_only, may_have_helpers, index }
    }

    /// `site` is a token of the `item`, which tells what module it is in. `missed` has the `doubts` that rustc has
    /// settled, by failing without them.
    pub fn reached_from(&self, item: &Item, site: Span, missed: &HashSet<String>) -> Reached {
        let outside = Outside::of(item, &Survey::of(item));
        // A helper's trait can be used without being named.
        let may_have_helpers = || self.root.as_deref().and_then(Path::parent).is_some_and(index::mentions_helpers);
        if outside.mentions.is_empty() && !self.may_have_helpers.get_or_init(may_have_helpers) {
            return Reached::default();
        }
        let mut reached = Gatherer::new(self.resolver(), site, missed).gather(item, &outside);
        // Only the GPU's build can show that what was left out is not used.
        reached.has_unseen_code |= self.is_cpu_only && (reached.omission.is_some() || !reached.doubts.is_empty());
        reached
    }

    /// Code that fails to compile on the host if a name in `item` would mean something else to the GPU's build. The first
    /// part belongs beside the item, and the second in the same scope as its functions.
    pub fn name_checks(&self, item: &Item, site: Span) -> [TokenStream; 2] {
        let mut outside = Outside::of(item, &Survey::of(item));
        let mut beside = Vec::new();
        if !outside.mentions.is_empty() {
            let resolver = self.resolver();
            let module = resolver.index.module_at(site);
            for mention in &outside.mentions {
                for path in &mention.paths {
                    let found = resolver.resolve(module, path);
                    // Only then is the GPU's build sure to have it.
                    let is_taken = |found: &Found| match found.target {
                        Target::Library | Target::Crate(_) => mention.may_be_constant_pattern,
                        _ => matches!(found.target, Target::Marked(_)),
                    };
                    if found.iter().any(is_taken) {
                        outside.patterns.retain(|(name, _), _| *name != mention.first_word);
                    }
                    if found.iter().any(|found| found.target.is_within_reach()) {
                        beside.extend(module.and_then(|module| resolver.check_of_start(module, path, mention.span)));
                    }
                }
            }
        }
        let mut seen = HashSet::new();
        beside.retain(|check| seen.insert(check.to_string()));
        [quote!(#(#beside)*), outside.checks()]
    }

    /// Whether the type `name`, which is in the helper at `site`, is within reach and has no `Drop` in the index.
    pub fn seems_to_lack_drop(&self, name: &str, site: Span) -> bool {
        let index = self.resolver().index;
        !index.with_drop.contains(name)
            && index.module_at(site).and_then(|it| index.marked_entry_at(it, site)).is_some()
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver { index: self.index.get_or_init(|| Index::read(self.root.as_deref())), crates: &self.dependencies }
    }
}
