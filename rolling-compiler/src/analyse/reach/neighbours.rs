//! Picks the items of a marked module that one of its functions needs. It goes by names, and keeps an item when in doubt.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Ident, Item, ItemImpl, ItemMod, TraitItem};

use crate::analyse::names::{Imports, Outside, Survey, item_name, last_word, may_be_trait, word, words};
use crate::parse::{Function, contents, is_test_module, named_type};

pub struct Neighbours<'a> {
    marked: &'a Item,
    all: Vec<Neighbour<'a>>,
}

struct Neighbour<'a> {
    item: &'a Item,
    need: Need,
    words: HashSet<String>,
    /// The words that could name a function, which those of local variables, fields and methods cannot.
    paths: HashSet<String>,
}

/// When an item is needed, judging by the items that are needed so far.
enum Need {
    Always,
    /// If one of them has this name in a path.
    IfCalled(String),
    IfAnyWord(Vec<String>),
    IfEveryWord(Vec<String>),
}

impl<'a> Neighbours<'a> {
    pub fn of(marked: &'a Item) -> Self {
        let items = Vec::from_iter(contents(marked).iter().filter(|item| !is_test_module(item)));
        // A macro that writes an `impl` could be called anywhere, and could affect any function.
        let is_opaque = !items.is_empty() && Survey::of(marked).has_impls_in_macros;
        let neighbour = |&item: &&'a Item| {
            let words = HashSet::from_iter(words(item));
            let is_exported = words.contains("no_mangle") || words.contains("export_name");
            let need = if is_opaque || is_exported || hides_impl(item) { Need::Always } else { need(item, &items) };
            Neighbour { item, need, words, paths: Outside::of(item, &Survey::default()).segments }
        };
        Self { marked, all: items.iter().map(neighbour).collect() }
    }

    pub fn all(&self) -> Item {
        self.marked_with(self.all.iter().map(|neighbour| neighbour.item).collect())
    }

    /// The marked item, with only what `function` needs.
    pub fn needed_by(&self, function: &Function) -> Item {
        let (name, listed) = (word(&function.item.sig.ident), Vec::from_iter(function.listed.iter().flat_map(words)));
        let (mut words, mut paths): (HashSet<_>, _) = (listed.iter().chain([&name]).collect(), HashSet::from([&name]));
        let mut is_needed = vec![false; self.all.len()];
        while let Some(next) = (0..self.all.len()).find(|&index| {
            !is_needed[index]
                && match &self.all[index].need {
                    Need::Always => true,
                    Need::IfCalled(name) => paths.contains(name),
                    Need::IfAnyWord(names) => names.iter().any(|name| words.contains(name)),
                    Need::IfEveryWord(names) => names.iter().all(|name| words.contains(name)),
                }
        }) {
            is_needed[next] = true;
            words.extend(&self.all[next].words);
            paths.extend(&self.all[next].paths);
        }
        let needed = self.all.iter().zip(is_needed).filter_map(|(neighbour, is)| is.then_some(neighbour.item));
        self.marked_with(needed.collect())
    }

    fn marked_with(&self, mut items: Vec<&Item>) -> Item {
        let Item::Mod(ItemMod { vis, unsafety, mod_token, ident, content: Some((braces, _)), .. }) = self.marked else {
            return self.marked.clone();
        };
        // Moving an item then changes nothing. Only a macro must come before its uses.
        if !items.iter().any(|item| matches!(item, Item::Macro(_) | Item::Mod(_))) {
            items.sort_by_cached_key(|item| item_name(item).map_or_else(|| words(item), |name| vec![word(name)]));
        }
        let (vis, ident, content) = (vis.clone(), ident.clone(), Some((*braces, items.into_iter().cloned().collect())));
        Item::Mod(ItemMod {
            attrs: Vec::new(),
            vis,
            unsafety: *unsafety,
            mod_token: *mod_token,
            ident,
            content,
            semi: None,
        })
    }
}

fn need(item: &Item, neighbours: &[&Item]) -> Need {
    match item {
        Item::Fn(function) => Need::IfCalled(word(&function.sig.ident)),
        Item::Trait(declared) => {
            let members = declared.items.iter().map(|member| match member {
                TraitItem::Const(constant) => Some(&constant.ident),
                TraitItem::Fn(method) => Some(&method.sig.ident),
                TraitItem::Type(ty) => Some(&ty.ident),
                _ => None,
            });
            let names = members.chain([Some(&declared.ident)]).map(|name| name.map(word));
            names.collect::<Option<_>>().map_or(Need::Always, Need::IfAnyWord)
        }
        // No value of a type exists, and no method of a trait is called, unless some needed item names it.
        Item::Impl(block) => {
            let declared = Vec::from_iter(neighbours.iter().filter_map(|item| type_or_trait(item)).map(word));
            Need::IfEveryWord(subjects(block).filter(|name| declared.contains(name)).collect())
        }
        Item::Use(_) => {
            let imports = Imports::of(&[item], &Survey::default());
            let names = Vec::from_iter(imports.known.iter().map(|import| word(&import.name)));
            let acts_unnamed = !imports.globs.is_empty()
                || imports.known.iter().any(|import| may_import_trait(&import.name, &import.path, neighbours));
            if acts_unnamed { Need::Always } else { Need::IfAnyWord(names) }
        }
        Item::Macro(definition) if let Some(name) = &definition.ident => Need::IfAnyWord(vec![word(name)]),
        // Its macros could be used after it.
        Item::Mod(_) if words(item).iter().any(|word| word == "macro_rules") => Need::Always,
        _ => item_name(item).map_or(Need::Always, |name| Need::IfAnyWord(vec![word(name)])),
    }
}

/// Whether the import of `path` as `name` could be that of a trait, however it is spelt.
fn may_import_trait(name: &Ident, path: &[Ident], neighbours: &[&Item]) -> bool {
    let (name, original) = (word(name), word(&path[path.len() - 1]));
    if may_be_trait(&name) || may_be_trait(&original) {
        return true;
    }
    let code = Vec::from_iter(neighbours.iter().filter(|item| !matches!(item, Item::Use(_))).flat_map(words));
    let follows = |keywords: &[&str]| code.windows(2).any(|pair| keywords.contains(&&*pair[0]) && pair[1] == original);
    // Only a trait is worth importing if it is never named.
    !code.contains(&name)
        || follows(&["trait", "impl", "as"])
        || code.iter().any(|word| word == "trait")
            && !follows(&["fn", "const", "static", "mod"])
            && !["super", "crate"].iter().any(|outside| path[0] == outside)
}

fn type_or_trait(item: &Item) -> Option<&Ident> {
    item_name(item).filter(|_| matches!(item, Item::Struct(_) | Item::Enum(_) | Item::Union(_) | Item::Trait(_)))
}

/// The names of an `impl`'s trait and type, where they are written as plain names and are not its parameters.
fn subjects(block: &ItemImpl) -> impl Iterator<Item = String> {
    let is_plain = |path: &syn::Path| path.segments.len() == 1;
    let of_trait = block.trait_.as_ref().filter(|(path, _)| is_plain(path)).map(|(path, _)| last_word(path));
    let is_param = |name: &Ident| block.generics.type_params().any(|param| param.ident == *name);
    let of_type = named_type(&block.self_ty)
        .filter(|(name, _)| matches!(&*block.self_ty, syn::Type::Path(ty) if is_plain(&ty.path)) && !is_param(name));
    of_trait.into_iter().chain(of_type.map(|(name, _)| word(name)))
}

/// Whether there is an `impl` somewhere inside `item` that applies outside it too.
fn hides_impl(item: &Item) -> bool {
    #[derive(Default)]
    struct Inner {
        declared: HashSet<String>,
        impls: Vec<Vec<String>>,
    }

    impl Visit<'_> for Inner {
        fn visit_item(&mut self, item: &Item) {
            self.declared.extend(type_or_trait(item).map(word));
            if let Item::Impl(block) = item {
                self.impls.push(subjects(block).collect());
            }
            visit::visit_item(self, item);
        }
    }

    let mut inner = Inner::default();
    visit::visit_item(&mut inner, item);
    inner.impls.iter().any(|subjects| !subjects.iter().any(|name| inner.declared.contains(name)))
}
