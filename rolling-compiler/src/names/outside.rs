//! Makes sure that a name means the same to the GPU's build, which sees the marked item alone, as to the host's, which
//! sees its surroundings too.
//!
//! Most outside names simply fail to resolve for the GPU. Two kinds would resolve, to something else: a name that hides
//! one of the preludes', and a constant used as a pattern, which would become a variable that matches anything. The
//! macro cannot see the surroundings, so it writes checks that the host's compiler fails in those cases.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Ident, Item};

use super::{Imports, Survey, flattened, is_primitive, item_name, items_of, word};

/// The names that the GPU's build has in scope. `Result` is left out: its many aliases mean the same or do not build.
const PRELUDES: &str = "Cast Date Element Float Masked Microseconds Milliseconds NULL Nanoseconds Number Reduction \
    Scratch Seconds Time Timestamp Window reduce \
    AsMut AsRef Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn FnMut FnOnce From Into \
    IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Send Sized Some Sync align_of drop size_of size_of_val \
    assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne matches";

fn is_in_preludes(name: &str) -> bool {
    PRELUDES.split(' ').any(|known| known == name)
}

/// The names that a marked item uses and does not declare.
pub struct Outside<'a> {
    survey: &'a Survey,
    /// The items and type parameters that are in scope.
    declared: Vec<String>,
    /// Whether a glob of unknown names is in scope.
    is_blind: bool,
    locals: HashSet<String>,
    /// Each name's first use.
    paths: BTreeMap<String, Ident>,
    patterns: BTreeMap<String, Ident>,
    /// Paths such as `super::NULL`.
    through_parents: Vec<[Ident; 2]>,
}

impl<'a> Outside<'a> {
    pub fn of(item: &Item, survey: &'a Survey) -> Self {
        let (locals, paths, patterns, through_parents) = Default::default();
        let declared = item_name(item).map(word).into_iter().chain(survey.made_by_macros.iter().cloned());
        let declared = declared.chain(survey.macros.iter().cloned()).collect();
        let mut outside = Self { survey, declared, is_blind: false, locals, paths, patterns, through_parents };
        outside.visit_item(item);
        outside.paths.retain(|name, _| !outside.locals.contains(name));
        outside
    }

    /// Whether it uses an item from its surroundings, which only a build without the GPU allows.
    pub fn is_used(&self) -> bool {
        let roots = ["core", "std", "rolling", "self", "Self", "Result", "panic", "unreachable"];
        self.paths.keys().any(|name| !is_in_preludes(name) && !is_primitive(name) && !roots.contains(&name.as_str()))
    }

    /// The checks, for the scope that the functions are in.
    pub fn checks(&self) -> TokenStream {
        // An import of a name that a glob has too is an error, unless both are the same item.
        let unambiguous = |name: &Ident| {
            let (ours, stds) = (quote!(::rolling::prelude::*), quote!(::std::{*, prelude::v1::*}));
            let seen_by_the_gpu =
                if word(name) == "Some" || word(name) == "None" { stds } else { quote!({#ours, #stds}) };
            quote!({ use #seen_by_the_gpu; use #name as _; })
        };
        let hidden = self.paths.iter().filter(|(name, _)| is_in_preludes(name)).map(|(_, name)| unambiguous(name));
        let through_parents = self.through_parents.iter().map(|[parent, name]| {
            let check = unambiguous(name);
            quote!({ use #parent::#name; #check })
        });
        let patterns = self.patterns.values().map(|name| {
            let check = quote_spanned!(name.span()=> ::rolling::generated::is_variable(#name));
            quote!(match ::rolling::generated::anything() { #name => #check, _ => {} })
        });
        quote! {
            #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            const _: fn() = || { #(#hidden)* #(#through_parents)* #(#patterns)* };
        }
    }

    fn use_as_path(&mut self, name: &Ident) {
        if !self.declared.contains(&word(name)) {
            self.paths.entry(word(name)).or_insert_with(|| name.clone());
        }
    }

    fn use_as_pattern(&mut self, name: &Ident) {
        if is_in_preludes(&word(name)) && word(name).starts_with(char::is_uppercase) {
            self.use_as_path(name);
        } else if !self.declared.contains(&word(name)) && !self.is_blind {
            self.patterns.entry(word(name)).or_insert_with(|| name.clone());
        }
    }

    fn use_through_parent(&mut self, path: &[Ident]) {
        if let [parent, name, ..] = path
            && (parent == "super" || parent == "crate")
            && is_in_preludes(&word(name))
        {
            self.through_parents.push([parent.clone(), name.clone()]);
        }
    }

    /// Runs `visit` with the names that these items declare.
    fn with_items(&mut self, items: &[&Item], visit: impl FnOnce(&mut Self)) {
        let (count, was_blind, imports) = (self.declared.len(), self.is_blind, Imports::of(items, self.survey));
        // The names of `use super::*` are the very ones to check.
        let is_from_parent = |item: &&Item| super::words(item).iter().any(|word| word == "super" || word == "crate");
        let others = Vec::from_iter(items.iter().copied().filter(|item| !is_from_parent(item)));
        self.is_blind |= Imports::of(&others, self.survey).has_unknown;
        self.declared.extend(items.iter().copied().filter_map(item_name).map(word));
        for import in &imports.known {
            self.declared.push(word(&import.name));
            self.use_through_parent(&import.path);
        }
        visit(self);
        self.declared.truncate(count);
        self.is_blind = was_blind;
    }
}

impl Visit<'_> for Outside<'_> {
    fn visit_block(&mut self, block: &syn::Block) {
        self.with_items(&items_of(&block.stmts), |this| visit::visit_block(this, block));
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if !module.attrs.iter().any(crate::device::is_cfg_test) {
            let items = Vec::from_iter(module.content.iter().flat_map(|(_, items)| items));
            self.with_items(&items, |this| visit::visit_item_mod(this, module));
        }
    }

    fn visit_generics(&mut self, generics: &syn::Generics) {
        self.locals.extend(generics.type_params().map(|param| word(&param.ident)));
        self.locals.extend(generics.const_params().map(|param| word(&param.ident)));
        visit::visit_generics(self, generics);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        if !is_in_preludes(&word(&pattern.ident)) || word(&pattern.ident).starts_with(char::is_lowercase) {
            self.locals.insert(word(&pattern.ident));
        }
        // A `mut`, a `ref` or an `@` makes it a variable, or an error on the host.
        if pattern.mutability.is_none() && pattern.by_ref.is_none() && pattern.subpat.is_none() {
            self.use_as_pattern(&pattern.ident);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.clone()));
        if path.leading_colon.is_none() {
            self.use_as_path(&segments[0]);
            self.use_through_parent(&segments);
        }
        visit::visit_path(self, path);
    }

    /// Any name in a macro's tokens may be a pattern, unless it is a member, a macro's variable or a function.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if !call.path.is_ident("macro_rules") {
            self.visit_path(&call.path);
        }
        let tokens = flattened(call.tokens.clone());
        let sign = |index: Option<usize>| match index.and_then(|index| tokens.get(index)) {
            Some(TokenTree::Punct(punct)) => punct.as_char(),
            Some(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::Parenthesis => '(',
            _ => ' ',
        };
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Ident(name) = token else { continue };
            let (before, earlier) = (sign(index.checked_sub(1)), sign(index.checked_sub(2)));
            let is_member =
                matches!((earlier, before), (':', ':') | (_, '$' | '\'')) || before == '.' && earlier != '.';
            if is_member || syn::parse2::<Ident>(quote!(#name)).is_err() {
                continue;
            }
            match sign(Some(index + 1)) {
                _ if is_in_preludes(&word(name)) => self.use_as_path(name),
                '(' | '!' => {}
                _ => self.use_as_pattern(name),
            }
        }
    }
}
