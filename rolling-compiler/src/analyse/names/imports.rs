//! The names that `use` items bring in.

use syn::{Ident, Item, UseTree};

use super::{LIBRARIES, Survey, word};

/// The names in `core::f64::consts` and `core::f32::consts`.
const FLOAT_CONSTANTS: &str = "E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_PI FRAC_2_PI \
    FRAC_2_SQRT_PI FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 GOLDEN_RATIO EULER_GAMMA";

pub struct Import {
    pub name: Ident,
    pub path: Vec<Ident>,
    pub is_from_glob: bool,
}

#[derive(Default)]
pub struct Imports {
    /// Those from globs come first, since the others take precedence over them.
    pub known: Vec<Import>,
    /// The path before each `*`.
    pub globs: Vec<Vec<Ident>>,
    /// Whether a glob brings in names that cannot be listed.
    pub has_unknown: bool,
}

impl Imports {
    pub fn of(items: &[&Item], survey: &Survey) -> Self {
        let mut imports = Self::default();
        for item in items {
            if let Item::Use(import) = item {
                imports.add(&import.tree, &[], survey);
            }
        }
        imports.known.sort_by_key(|import| !import.is_from_glob);
        imports
    }

    fn add(&mut self, tree: &UseTree, prefix: &[Ident], survey: &Survey) {
        let with = |last: &Ident| Vec::from_iter(prefix.iter().chain((last != "self").then_some(last)).cloned());
        match tree {
            UseTree::Path(path) => self.add(&path.tree, &[prefix, std::slice::from_ref(&path.ident)].concat(), survey),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add(tree, prefix, survey)),
            UseTree::Name(syn::UseName { ident }) => {
                let path = with(ident);
                self.known.extend(path.last().cloned().map(|name| Import { name, path, is_from_glob: false }));
            }
            UseTree::Rename(syn::UseRename { ident, rename, .. }) => {
                self.known.push(Import { name: rename.clone(), path: with(ident), is_from_glob: false });
            }
            UseTree::Glob(_) => {
                let names = members(prefix, survey);
                self.has_unknown |= names.is_none();
                let import = |name: Ident| Import { path: with(&name), name, is_from_glob: true };
                self.known.extend(names.into_iter().flatten().map(import));
                self.globs.extend((!prefix.is_empty()).then(|| prefix.to_vec()));
            }
        }
    }
}

/// What `path::*` declares, apart from names that mean the same without it.
fn members(path: &[Ident], survey: &Survey) -> Option<Vec<Ident>> {
    let last = path.last()?;
    let listed = |names: &str| Some(names.split(' ').map(|name| Ident::new(name, last.span())).collect());
    let words = Vec::from_iter(path.iter().map(word));
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        [.., name] if survey.members.contains_key(name) => Some(survey.members[name].clone()),
        [library, .., "prelude"] if LIBRARIES.contains(&library) => Some(Vec::new()),
        ["consts"] | [.., "f32" | "f64", "consts"] => listed(FLOAT_CONSTANTS),
        ["Ordering"] | [.., "cmp", "Ordering"] => listed("Less Equal Greater"),
        _ => None,
    }
}
