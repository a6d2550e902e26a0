//! Follows a path through the crate's modules, imports and globs to the item that it names.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::index::{Index, Kind};
use crate::analyse::names::{LIBRARIES, words};

/// The traits of `core::ops` that are worth an `impl`, without any `Assign` or `Mut`.
const OPERATORS: &str = "Add Sub Mul Div Rem Neg Not BitAnd BitOr BitXor Shl Shr Index";

#[derive(Clone, PartialEq)]
pub enum Target {
    Module(usize),
    /// An entry of the index.
    Marked(usize),
    /// An item without a mark, a module that is not read, or a glob that a macro may override.
    Unmarked(usize),
    /// Something in `core` or `rolling`.
    Library,
    /// Something in the dependency of this name.
    Crate(String),
}

impl Target {
    pub fn is_within_reach(&self) -> bool {
        !matches!(self, Self::Unmarked(_))
    }
}

pub struct Found {
    pub target: Target,
    /// The modules, imports and globs that the path went through. The GPU's build needs them to follow it too.
    pub trail: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub index: &'a Index,
    /// The names of the crate's dependencies.
    pub crates: &'a BTreeSet<String>,
}

/// The imports and globs that are being followed, each with the name that is sought. They may form a cycle.
type Following = Vec<(usize, String)>;

impl Resolver<'_> {
    /// What `path` may name in `module`. There can be several, since a name can have more than one `cfg` or namespace.
    /// A path that starts with `::` has an empty first word.
    pub fn resolve(self, module: Option<usize>, path: &[String]) -> Vec<Found> {
        self.follow(module, path, &mut Vec::new())
    }

    fn follow(self, module: Option<usize>, path: &[String], following: &mut Following) -> Vec<Found> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let found = match first.as_str() {
            "" => return self.in_other_crate(rest),
            "crate" => self.within(0, rest, following),
            _ => module.map_or(Vec::new(), |module| self.within(module, path, following)),
        };
        if found.is_empty() { self.in_other_crate(path) } else { found }
    }

    fn in_other_crate(self, path: &[String]) -> Vec<Found> {
        let target = match path.first() {
            Some(name) if LIBRARIES.contains(&name.as_str()) => Target::Library,
            Some(name) if self.crates.contains(name) => Target::Crate(name.clone()),
            _ => return Vec::new(),
        };
        vec![Found { target, trail: Vec::new() }]
    }

    fn within(self, id: usize, path: &[String], following: &mut Following) -> Vec<Found> {
        let module = &self.index.modules[id];
        let (name, rest) = match path.split_first() {
            None => return vec![Found { target: Target::Module(id), trail: Vec::new() }],
            Some((name, rest)) if name == "self" => return self.within(id, rest, following),
            Some((name, rest)) if name == "super" => {
                return module.parent.map_or(Vec::new(), |parent| self.within(parent, rest, following));
            }
            Some(split) => split,
        };
        let entries = || module.entries.iter().map(|&entry| (entry, &self.index.entries[entry]));
        let mut found = Vec::new();
        for (entry, declared) in entries().filter(|(_, declared)| declared.name == *name) {
            found.extend(match &declared.kind {
                Kind::Module(child) if self.index.modules[*child].is_unread => vec![out_of_reach(entry)],
                Kind::Module(child) => through(entry, self.within(*child, rest, following)),
                Kind::Import(imported) => self.through_use(entry, name, &[imported, rest].concat(), following),
                Kind::Value if !rest.is_empty() => continue,
                // The rest of the path names a variant or a member, which comes with the item.
                _ if declared.is_marked => vec![Found { target: Target::Marked(entry), trail: Vec::new() }],
                _ => vec![out_of_reach(entry)],
            });
        }
        // An item hides a glob's of the same name, except that a module does not hide a function.
        if found.iter().any(|found| !matches!(found.target, Target::Module(_))) {
            return found;
        }
        for (entry, glob) in entries() {
            let Kind::Glob(prefix) = &glob.kind else { continue };
            for source in self.through_use(entry, name, prefix, following) {
                let members = match source.target {
                    Target::Module(source) if self.exports(source, name, id) => {
                        self.through_use(entry, name, &[&self.path_of(source), path].concat(), following)
                    }
                    Target::Marked(owner) | Target::Unmarked(owner) if self.has_variant(owner, name) => {
                        vec![Found { target: source.target, trail: Vec::new() }]
                    }
                    Target::Library if prefix.last().is_some_and(|last| last == "ops") && is_operator(name) => {
                        vec![Found { target: Target::Library, trail: Vec::new() }]
                    }
                    // What another crate's glob brings in cannot be known.
                    _ => continue,
                };
                // The GPU's build has the macros of a marked module, and so sees what they declare.
                if module.calls_macros && !module.is_marked && members.iter().any(|it| it.target.is_within_reach()) {
                    found.push(out_of_reach(entry));
                    continue;
                }
                let with_trail = |member: Found| Found { trail: [&source.trail[..], &member.trail].concat(), ..member };
                found.extend(members.into_iter().map(with_trail));
            }
        }
        found
    }

    /// Follows the `path` of the `use` at `entry`, in search of `name`.
    fn through_use(self, entry: usize, name: &str, path: &[String], following: &mut Following) -> Vec<Found> {
        if following.iter().any(|(other, sought)| *other == entry && (sought == name || self.starts(entry, name))) {
            return Vec::new();
        }
        following.push((entry, name.into()));
        let found = self.follow(Some(self.index.entries[entry].module), path, following);
        following.pop();
        through(entry, found)
    }

    /// Whether a glob's own path starts with `name`, which the glob then cannot supply.
    fn starts(self, entry: usize, name: &str) -> bool {
        matches!(&self.index.entries[entry].kind, Kind::Glob(path) if path[0] == name)
    }

    /// Whether a glob of `source` could give `name` to `user`.
    fn exports(self, source: usize, name: &str, user: usize) -> bool {
        let entries = self.index.modules[source].entries.iter().map(|&entry| &self.index.entries[entry]);
        let mut possible = entries.filter(|entry| entry.name == name || matches!(entry.kind, Kind::Glob(_)));
        let sees_all = self.index.ancestors(user).any(|ancestor| ancestor == source);
        possible.any(|entry| sees_all || !entry.is_private)
    }

    fn has_variant(self, owner: usize, name: &str) -> bool {
        let Some(syn::Item::Enum(item)) = self.index.entries[owner].excerpt.parse() else { return false };
        item.variants.iter().any(|variant| words(&variant.ident) == [name])
    }

    fn path_of(self, module: usize) -> Vec<String> {
        let names = self.index.ancestors(module).map(|module| self.index.modules[module].name.trim_start_matches("r#"));
        let mut path = Vec::from_iter(names.map(|name| if name.is_empty() { "crate" } else { name }.to_owned()));
        path.reverse();
        path
    }

    /// Code that compiles only if the first name of `path` means what it does in `module`. It would not if a block around
    /// the marked item declared that name too, or if a macro had put the item in another module.
    pub fn check_of_start(self, module: usize, path: &[String], span: Span) -> Option<TokenStream> {
        let (steps, [name, ..]) =
            path.split_at(path.iter().take_while(|word| *word == "self" || *word == "super").count())
        else {
            return None;
        };
        let home = self.index.ancestors(module).nth(steps.iter().filter(|step| *step == "super").count());
        // Nothing can hide a path that starts with `::`.
        let home = home.filter(|_| !name.is_empty())?;
        let ident = |word: &String| match word.as_str() {
            "crate" | "self" | "super" => syn::Ident::new(word, span),
            _ => syn::Ident::new_raw(word, span),
        };
        if self.within(home, std::slice::from_ref(name), &mut Vec::new()).is_empty() {
            let name = (path.len() > 1 && steps.is_empty() && self.crates.contains(name)).then(|| ident(name))?;
            return Some(
                quote_spanned!(span=> { mod crates { pub(super) use ::#name; } use crates::*; use #name as _; }),
            );
        }
        let (name, home, steps) = (ident(name), self.path_of(home), Vec::from_iter(steps.iter().map(ident)));
        let (home, import) =
            (home.iter().map(ident), (!steps.is_empty()).then(|| quote_spanned!(span=> use #(#steps::)* #name;)));
        // Importing a name that a glob has too is an error, unless both are the same item.
        Some(quote_spanned!(span=> { #import { use #(#home::)* *; use #name as _; } }))
    }
}

fn is_operator(name: &str) -> bool {
    OPERATORS.split(' ').any(|operator| operator == name.trim_end_matches("Assign").trim_end_matches("Mut"))
}

fn out_of_reach(entry: usize) -> Found {
    Found { target: Target::Unmarked(entry), trail: Vec::new() }
}

fn through(entry: usize, mut found: Vec<Found>) -> Vec<Found> {
    found.iter_mut().for_each(|found| found.trail.push(entry));
    found
}
