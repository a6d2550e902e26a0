//! Finds the names that an item uses but does not declare.
//!
//! `reach` looks for them in the rest of the crate. Most of those that it does not find simply fail to resolve for the GPU.
//! Two kinds would resolve, but to something else: a name that hides one of the prelude's, and a constant used as a
//! pattern, which would become a variable that matches anything. For those, this module writes checks that fail to compile
//! on the host.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Item};

use super::{
    Imports, LIBRARIES, Survey, conditions, flattened, is_in_preludes, is_keyword, is_primitive, item_name, items_of,
    word,
};
use crate::parse::is_test_module;

/// More names that need no import. `Result` has many aliases, which mean the same as `core`'s or do not build.
const ALWAYS_IN_SCOPE: [&str; 10] =
    ["Self", "Result", "panic", "unreachable", "todo", "unimplemented", "cfg", "write", "concat", "stringify"];

/// One use of something that is outside the item.
pub struct Mention {
    /// The paths that it could stand for, from the scope that the item is in. Each glob in the item adds one. A path that
    /// starts with `::` has an empty first word.
    pub paths: Vec<Vec<String>>,
    pub certainty: Certainty,
    pub span: Span,
    /// As it is written.
    pub first_word: String,
    /// Whether it may be a constant in a pattern that no `cfg` removes.
    pub may_be_constant_pattern: bool,
}

impl Mention {
    /// Whether it means something only where the item has modules around it.
    pub fn leaves_module(&self) -> bool {
        self.paths.iter().any(|path| path[0] == "super")
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Certainty {
    /// It is a word among a macro's tokens, or one that a macro may have declared.
    Guess,
    /// It is under a `cfg`, or it is the name of a macro.
    Likely,
    Sure,
}

enum Declaration {
    Variable,
    Item,
    /// With the paths outside the item that it could lead to.
    Import(Vec<Vec<String>>),
}

#[derive(Default)]
pub struct Outside {
    pub mentions: Vec<Mention>,
    /// Every word of every path that is not a local variable, whether or not it leads outside.
    pub segments: HashSet<String>,
    /// The first use of each name that is taken to be a new variable, though it could be a constant, for each
    /// set of `cfg`s that it is under.
    pub patterns: BTreeMap<(String, String), (Ident, TokenStream)>,
    /// The first use of each of the prelude's names, and paths such as `super::NULL`.
    from_preludes: BTreeMap<String, Ident>,
    through_parents: Vec<[Ident; 2]>,
}

/// Goes through the item, keeping track of the names that are in scope.
struct Finder<'a> {
    survey: &'a Survey,
    found: Outside,
    declared: Vec<(String, Declaration)>,
    /// The paths of the globs in scope that lead outside the item.
    globs: Vec<Vec<String>>,
    /// Whether a glob is in scope whose names cannot be listed, and which `reach` may not find.
    is_blind: bool,
    /// The number of the item's own modules that are around the code.
    depth: usize,
    /// The `cfg`s that are around the code.
    conditions: TokenStream,
}

impl Outside {
    pub fn of(item: &Item, survey: &Survey) -> Self {
        let own = item_name(item).filter(|_| !matches!(item, Item::Mod(_))).map(word).into_iter();
        let own = own.chain(survey.made_by_macros.iter().chain(&survey.macros).cloned());
        let declared = own.map(|name| (name, Declaration::Item)).collect();
        let (found, globs, conditions) = Default::default();
        let mut finder = Finder { survey, found, declared, globs, is_blind: false, depth: 0, conditions };
        if matches!(item, Item::Use(_)) {
            finder.with_items(&[item], |_| {})
        } else {
            visit::visit_item(&mut finder, item)
        }
        finder.found
    }

    /// The checks, as statements for the scope that the functions are in.
    pub fn checks(&self) -> TokenStream {
        // Importing a name that a glob has too is an error, unless both are the same item.
        let unambiguous = |name: &Ident| {
            let (ours, stds) = (quote!(::rolling::prelude::*), quote!(::std::{*, prelude::rust_2021::*}));
            let seen_by_the_gpu =
                if word(name) == "Some" || word(name) == "None" { stds } else { quote!({#ours, #stds}) };
            quote!({ use #seen_by_the_gpu; use #name as _; })
        };
        let hidden = self.from_preludes.values().map(unambiguous);
        let through_parents = self.through_parents.iter().map(|[parent, name]| {
            let check = unambiguous(name);
            quote!({ use #parent::#name; #check })
        });
        let patterns = self.patterns.values().map(|(name, conditions)| {
            let check = quote_spanned!(name.span()=> ::rolling::generated::Pattern(#name).is_variable());
            quote!(#conditions let () = match ::rolling::generated::anything() { #name => #check, _ => {} };)
        });
        quote!(#(#hidden)* #(#through_parents)* #(#patterns)*)
    }
}

impl Finder<'_> {
    /// A variable hides an item only where its name stands alone.
    fn declaration(&self, name: &str, stands_alone: bool) -> Option<&Declaration> {
        let is_it = |(known, as_what): &&(String, _)| {
            known == name && (stands_alone || !matches!(as_what, Declaration::Variable))
        };
        self.declared.iter().rfind(is_it).map(|(_, declaration)| declaration)
    }

    /// The paths outside the item that `path` could stand for here.
    fn candidates(&self, path: &[String], stands_alone: bool) -> Vec<Vec<String>> {
        let (first, rest) = (path[0].as_str(), &path[1..]);
        let joined = |start: &[String], end: &[String]| [start, end].concat();
        let steps_up = path.iter().take_while(|word| *word == "super").count();
        match (first, self.declaration(first, stands_alone)) {
            (_, Some(Declaration::Import(paths))) => paths.iter().map(|start| joined(start, rest)).collect(),
            (_, Some(_)) => Vec::new(),
            ("", _) if LIBRARIES.contains(&rest[0].as_str()) => Vec::new(),
            ("" | "crate", _) => vec![path.into()],
            ("self", _) if rest.is_empty() && stands_alone => Vec::new(),
            ("self" | "super", _) if steps_up < self.depth => Vec::new(),
            ("self" | "super", _) if steps_up == self.depth => vec![joined(&["self".into()], &path[steps_up.max(1)..])],
            ("super", _) => vec![path[self.depth..].into()],
            _ if LIBRARIES.contains(&first) || ALWAYS_IN_SCOPE.contains(&first) => Vec::new(),
            _ if is_in_preludes(first) || is_primitive(first) => Vec::new(),
            _ => {
                // Code in a module sees nothing of the scope around it, apart from other crates.
                let direct = if self.depth == 0 { path.into() } else { joined(&[String::new()], path) };
                self.globs.iter().map(|glob| joined(glob, path)).chain([direct]).collect()
            }
        }
    }

    /// Records a use of a path, and gives its `candidates`.
    fn mention(
        &mut self,
        path: &[Ident],
        is_absolute: bool,
        stands_alone: bool,
        certainty: Certainty,
    ) -> Vec<Vec<String>> {
        let words = Vec::from_iter(is_absolute.then(String::new).into_iter().chain(path.iter().map(word)));
        let declaration = self.declaration(&words[0], stands_alone);
        if matches!(declaration, Some(Declaration::Variable)) {
            return Vec::new();
        }
        if declaration.is_none() && is_in_preludes(&words[0]) {
            self.found.from_preludes.entry(words[0].clone()).or_insert_with(|| path[0].clone());
        }
        if let [parent, name, ..] = path
            && (parent == "super" || parent == "crate")
            && is_in_preludes(&word(name))
        {
            self.found.through_parents.push([parent.clone(), name.clone()]);
        }
        let paths = self.candidates(&words, stands_alone);
        let certainty = match certainty {
            _ if self.is_blind || stands_alone && self.survey.macro_words.contains(&words[0]) => Certainty::Guess,
            Certainty::Sure if !self.conditions.is_empty() => Certainty::Likely,
            certainty => certainty,
        };
        let is_new = !self.found.mentions.iter().any(|known| known.paths == paths && known.certainty >= certainty);
        if is_new && paths.iter().any(|path| *path != ["self"]) {
            let (paths, span, first_word) = (paths.clone(), path[path.len() - 1].span(), words[0].clone());
            self.found.mentions.push(Mention { paths, certainty, span, first_word, may_be_constant_pattern: false });
        }
        self.found.segments.extend(words);
        paths
    }

    fn mention_path(&mut self, path: &syn::Path, certainty: Certainty) {
        let segments = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.clone()));
        self.mention(&segments, path.leading_colon.is_some(), segments.len() == 1, certainty);
    }

    /// A name that a pattern either binds or, if it is a constant, compares with.
    fn mention_pattern(&mut self, name: &Ident, certainty: Certainty) {
        let text = word(name);
        let is_capitalised = text.starts_with(char::is_uppercase);
        if is_capitalised {
            let paths = self.mention(std::slice::from_ref(name), false, true, certainty);
            let known = self.found.mentions.iter_mut().filter(|known| known.paths == paths);
            known.for_each(|known| known.may_be_constant_pattern |= self.conditions.is_empty());
        }
        let is_known = self.declaration(&text, false).is_some() || is_capitalised && is_in_preludes(&text);
        // Code that asks for the GPU by name is meant to differ between the builds.
        let conditions = self.conditions.to_string();
        if !is_known && !self.is_blind && !conditions.contains("\"nvptx64\"") && !conditions.contains("os = \"cuda\"") {
            self.found.patterns.entry((text, conditions)).or_insert_with(|| (name.clone(), self.conditions.clone()));
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let (declared, globs, is_blind) = (self.declared.len(), self.globs.len(), self.is_blind);
        visit(self);
        self.declared.truncate(declared);
        self.globs.truncate(globs);
        self.is_blind = is_blind;
    }

    /// Runs `visit` with the names that these items declare.
    fn with_items(&mut self, items: &[&Item], visit: impl FnOnce(&mut Self)) {
        self.scoped(|this| {
            this.declared
                .extend(items.iter().copied().filter_map(item_name).map(|name| (word(name), Declaration::Item)));
            for item in items.iter().filter(|item| matches!(item, Item::Use(_))) {
                this.under_conditions(item, |this| this.import(item));
            }
            visit(this);
        });
    }

    fn import(&mut self, item: &Item) {
        let is_absolute = matches!(item, Item::Use(import) if import.leading_colon.is_some());
        let imports = Imports::of(&[item], self.survey);
        for import in &imports.known {
            let paths = if import.is_from_glob {
                Vec::new()
            } else {
                self.mention(&import.path, is_absolute, false, Certainty::Sure)
            };
            self.declared.push((word(&import.name), Declaration::Import(paths)));
        }
        for glob in &imports.globs {
            let paths = self.mention(glob, is_absolute, false, Certainty::Sure);
            self.globs.extend(paths);
            // The names of `use super::*` are the very ones to check.
            self.is_blind |= imports.has_unknown && glob[0] != "super" && glob[0] != "crate";
        }
    }

    fn under_conditions(&mut self, code: &impl quote::ToTokens, visit: impl FnOnce(&mut Self)) {
        let outer = self.conditions.clone();
        if self.survey.is_conditional(code) {
            self.conditions.extend(conditions(code));
        }
        visit(self);
        self.conditions = outer;
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_block(&mut self, block: &syn::Block) {
        self.with_items(&items_of(&block.stmts), |this| visit::visit_block(this, block));
    }

    fn visit_item(&mut self, item: &Item) {
        if !is_test_module(item) {
            self.under_conditions(item, |this| this.scoped(|this| visit::visit_item(this, item)));
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.depth += 1;
        let items = Vec::from_iter(module.content.iter().flat_map(|(_, items)| items));
        self.with_items(&items, |this| visit::visit_item_mod(this, module));
        self.depth -= 1;
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        self.under_conditions(item, |this| this.scoped(|this| visit::visit_impl_item(this, item)));
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        self.scoped(|this| visit::visit_trait_item(this, item));
    }

    fn visit_generics(&mut self, generics: &syn::Generics) {
        let names =
            generics.type_params().map(|param| &param.ident).chain(generics.const_params().map(|param| &param.ident));
        self.declared.extend(names.map(|name| (word(name), Declaration::Item)));
        visit::visit_generics(self, generics);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        self.under_conditions(statement, |this| visit::visit_stmt(this, statement));
    }

    /// A variable is not yet in scope in the value that it is given.
    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.under_conditions(arm, |this| this.scoped(|this| visit::visit_arm(this, arm)));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Let(test) => {
                self.visit_expr(&test.expr);
                self.visit_pat(&test.pat);
            }
            Expr::ForLoop(looping) => self.scoped(|this| {
                this.visit_expr(&looping.expr);
                this.visit_pat(&looping.pat);
                this.visit_block(&looping.body);
            }),
            Expr::If(choice) => {
                self.scoped(|this| {
                    this.visit_expr(&choice.cond);
                    this.visit_block(&choice.then_branch);
                });
                choice.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
            }
            Expr::Closure(_) | Expr::While(_) => self.scoped(|this| visit::visit_expr(this, expr)),
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = word(&pattern.ident);
        // A `mut`, a `ref` or an `@` makes it a variable, or an error on the host.
        if pattern.mutability.is_none() && pattern.by_ref.is_none() && pattern.subpat.is_none() {
            self.mention_pattern(&pattern.ident, Certainty::Sure);
        }
        // A `let` that a `cfg` removes hides nothing.
        if !self.conditions.is_empty() {
            self.found.segments.insert(name.clone());
        }
        self.declared.push((name, Declaration::Variable));
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention_path(path, Certainty::Sure);
        visit::visit_path(self, path);
    }

    /// In `<T>::name`, the path is only that of a member.
    fn visit_expr_path(&mut self, expr: &syn::ExprPath) {
        match &expr.qself {
            Some(owner) if owner.position == 0 => {
                self.visit_type(&owner.ty);
                visit::visit_path(self, &expr.path);
            }
            _ => visit::visit_expr_path(self, expr),
        }
    }

    /// Any name in a macro's tokens may start a path or be a pattern, unless it is a member or a macro's variable.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if !call.path.is_ident("macro_rules") {
            self.mention_path(&call.path, Certainty::Likely);
        }
        let tokens = flattened(call.tokens.clone());
        let sign = |index: Option<usize>| match index.and_then(|index| tokens.get(index)) {
            Some(TokenTree::Punct(punct)) => punct.as_char(),
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis => '(',
            _ => ' ',
        };
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Ident(name) = token else { continue };
            self.found.segments.insert(word(name));
            let (before, earlier) = (sign(index.checked_sub(1)), sign(index.checked_sub(2)));
            let is_member =
                matches!((earlier, before), (':', ':') | (_, '$' | '\'')) || before == '.' && earlier != '.';
            let mut path = vec![name.clone()];
            while let [':', ':'] = [1, 2].map(|offset| sign(Some(index + 3 * path.len() - 3 + offset)))
                && let Some(TokenTree::Ident(next)) = tokens.get(index + 3 * path.len())
            {
                path.push(next.clone());
            }
            if is_member || path.len() == 1 && is_keyword(name) {
                continue;
            }
            self.mention(&path, false, path.len() == 1, Certainty::Guess);
            if path.len() == 1 && !is_in_preludes(&word(name)) && !matches!(sign(Some(index + 1)), '(' | '!') {
                self.mention_pattern(name, Certainty::Guess);
            }
        }
    }
}
