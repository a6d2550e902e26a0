//! Finds what a marked item declares that could change the meaning of code elsewhere in it: traits, destructors,
//! overloaded operators, and macros that make items.

use std::collections::{HashMap, HashSet};

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Ident, Item};

use super::{flattened, is_conditional, is_primitive, item_name, items_of, last_word, word, words};
use crate::parse::{is_cfg_test, named_type};

#[derive(Default)]
pub struct Survey {
    /// The methods of its traits. One of these may be chosen over the library's method of that name.
    pub trait_methods: HashSet<String>,
    /// The methods of its `impl`s.
    methods: HashSet<String>,
    /// Whether it names `Poll`, the one type for `try_fold` that lowered loops do not know.
    pub has_poll: bool,
    /// The traits that it implements by hand.
    pub implemented: HashSet<String>,
    /// The names that its macros may declare as items, or define as macros.
    pub made_by_macros: HashSet<String>,
    pub macros: HashSet<String>,
    /// The variants of each enum, and the items of each module.
    pub members: HashMap<String, Vec<Ident>>,
    /// Whether some type has an `impl` that is not beside its declaration.
    pub has_stray_impls: bool,
    /// Whether the time at which a value is dropped could matter.
    pub has_destructors: bool,
    /// Whether it uses a name of the kind that generated code does.
    pub has_reserved_names: bool,
    /// Whether it may run code that is not surveyed, such as a dependency's. That code could have any trait or `impl`.
    pub has_unseen_code: bool,
    pub has_impls_in_macros: bool,
    /// The words in all macro definitions and calls, apart from calls of std's plain macros.
    pub macro_words: HashSet<String>,
    /// Whether the word `cfg` is anywhere in it. If not, there is no need to search its parts.
    has_cfg: bool,
    own_traits: HashSet<String>,
    /// The traits of the `impl`s that are not beside their types. An inherent `impl` has an empty name.
    distant_impls: Vec<String>,
    /// The words in all macro definitions and calls.
    all_macro_words: HashSet<String>,
    /// Whether a macro takes the name of an item as an argument.
    names_items_by_argument: bool,
}

impl Survey {
    pub fn of(item: &Item) -> Self {
        let mut survey = Self::default();
        survey.visit_item(item);
        survey.conclude()
    }

    /// Adds what the item reaches outside itself.
    pub fn with_helpers(mut self, helpers: &[Item], has_unseen_code: bool) -> Self {
        self.find_distant_impls(&Vec::from_iter(helpers));
        helpers.iter().for_each(|helper| self.visit_item(helper));
        self.has_unseen_code = has_unseen_code;
        self.has_destructors |= has_unseen_code;
        self.conclude()
    }

    /// Assumes the worst of the macros.
    fn conclude(mut self) -> Self {
        let in_macros = &self.all_macro_words;
        if self.names_items_by_argument || in_macros.contains("use") {
            self.made_by_macros.extend(in_macros.iter().cloned());
        }
        if in_macros.contains("trait") {
            self.trait_methods.extend(self.made_by_macros.iter().cloned());
        }
        self.has_impls_in_macros = in_macros.contains("impl");
        if self.has_impls_in_macros {
            self.implemented.extend(in_macros.iter().cloned());
        }
        self.has_stray_impls =
            self.has_impls_in_macros || self.distant_impls.iter().any(|name| !self.own_traits.contains(name));
        self
    }

    fn note(&mut self, word: &str) {
        self.has_destructors |= word == "Drop" || word == "RefCell";
        self.has_reserved_names |= word.starts_with("__");
        self.has_cfg |= word == "cfg";
        self.has_poll |= word == "Poll";
    }

    /// Whether an attribute in front of this part of the item could configure it out.
    pub fn is_conditional(&self, code: &impl ToTokens) -> bool {
        self.has_cfg && is_conditional(code)
    }

    /// Whether there is a `cfg` anywhere in this part of the item.
    pub fn has_cfg_in(&self, code: &impl ToTokens) -> bool {
        self.has_cfg && words(code).iter().any(|word| word == "cfg")
    }

    /// Whether a trait could have a method of this name that Rust would call instead of the library's.
    ///
    /// A trait that is not seen may have any method. But it wins only where the library's takes its receiver by reference,
    /// or where the receiver's type has no such method. `could_lose` tells whether that may be so here.
    pub fn may_replace(&self, method: &str, could_lose: bool) -> bool {
        self.trait_methods.contains(method) || self.has_unseen_code && could_lose
    }

    /// Whether some type that is not the library's could have a method of this name.
    pub fn may_have_method(&self, method: &str) -> bool {
        self.methods.contains(method) || self.has_impls_in_macros || self.may_replace(method, true)
    }

    /// Whether an arithmetic operator could be the user's own.
    pub fn may_overload_arithmetic(&self) -> bool {
        self.has_unseen_code
            || ["Add", "Sub", "Mul", "Div", "Rem", "Shr"].iter().any(|name| self.implemented.contains(*name))
    }

    /// Whether this is one of std's macros that do nothing but evaluate their arguments, and perhaps panic.
    pub fn is_plain_macro(&self, call: &syn::Macro) -> bool {
        let name = last_word(&call.path);
        let plain = ["assert", "assert_eq", "assert_ne", "panic", "unreachable", "unimplemented", "todo", "matches"];
        plain.contains(&name.trim_start_matches("debug_")) && !self.macros.contains(&name)
    }

    fn find_distant_impls(&mut self, items: &[&Item]) {
        let is_here = |name: &Ident| {
            items.iter().any(|item| matches!(item, Item::Struct(_) | Item::Enum(_)) && item_name(item) == Some(name))
        };
        for item in items {
            if let Item::Impl(block) = item
                && !named_type(&block.self_ty).is_some_and(|(name, _)| is_here(name) || is_primitive(&word(name)))
            {
                self.distant_impls.push(block.trait_.as_ref().map(|(path, _)| last_word(path)).unwrap_or_default());
            }
        }
    }
}

impl Visit<'_> for Survey {
    fn visit_ident(&mut self, ident: &Ident) {
        self.note(&word(ident));
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        self.visit_path(&attribute.path);
        words(&attribute.tokens).iter().for_each(|word| self.note(word));
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.find_distant_impls(&items_of(&block.stmts));
        visit::visit_block(self, block);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if !module.attrs.iter().any(is_cfg_test) {
            let items = Vec::from_iter(module.content.iter().flat_map(|(_, items)| items));
            self.find_distant_impls(&items);
            let members = self.members.entry(word(&module.ident)).or_default();
            members.extend(items.iter().copied().filter_map(item_name).cloned());
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        let variants = item.variants.iter().map(|variant| variant.ident.clone());
        self.members.entry(word(&item.ident)).or_default().extend(variants);
        visit::visit_item_enum(self, item);
    }

    fn visit_item_trait(&mut self, item: &syn::ItemTrait) {
        self.own_traits.insert(word(&item.ident));
        visit::visit_item_trait(self, item);
    }

    fn visit_trait_item_fn(&mut self, method: &syn::TraitItemFn) {
        self.trait_methods.insert(word(&method.sig.ident));
        visit::visit_trait_item_fn(self, method);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.methods.insert(word(&method.sig.ident));
        visit::visit_impl_item_fn(self, method);
    }

    fn visit_trait_item_macro(&mut self, call: &syn::TraitItemMacro) {
        self.all_macro_words.insert("trait".into());
        visit::visit_trait_item_macro(self, call);
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        self.implemented.extend(block.trait_.iter().map(|(path, _)| last_word(path)));
        visit::visit_item_impl(self, block);
    }

    /// A trait could be implemented under its new name.
    fn visit_use_rename(&mut self, rename: &syn::UseRename) {
        self.implemented.insert(word(&rename.ident));
        visit::visit_use_rename(self, rename);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        self.macros.extend(item.ident.iter().map(word));
        visit::visit_item_macro(self, item);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let declares = |keyword: &Ident| {
            let keywords = ["fn", "const", "static", "struct", "enum", "union", "type", "mod", "trait"];
            keywords.iter().any(|known| keyword == known)
        };
        self.visit_path(&call.path);
        let words = words(&call.tokens);
        words.iter().for_each(|word| self.note(word));
        if !self.is_plain_macro(call) {
            self.macro_words.extend(words.iter().cloned());
        }
        self.all_macro_words.extend(words);
        for pair in flattened(call.tokens.clone()).windows(2) {
            match pair {
                [TokenTree::Ident(keyword), TokenTree::Ident(name)] if declares(keyword) => {
                    self.made_by_macros.insert(word(name));
                }
                [TokenTree::Ident(keyword), TokenTree::Punct(sign)] if declares(keyword) && sign.as_char() == '$' => {
                    self.names_items_by_argument = true;
                }
                _ => {}
            }
        }
    }
}
