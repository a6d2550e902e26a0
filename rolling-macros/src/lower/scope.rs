//! What each name means at a point in the body.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rolling_core::engine::ParamKind;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, Pat, Stmt};

use super::view::View;

#[derive(Clone)]
pub enum Binding {
    Param(usize, ParamKind),
    /// A window made from the parameters.
    View(View),
    /// The length of the function's window.
    Len,
    /// The index that a lowered loop is at. The name is that of the loop's step.
    RowIndex(Ident),
    /// The value that a window parameter has at that step.
    Value(Ident, usize),
    /// A `Masked`, an `Option` or a pair of such things.
    Masked(Box<Binding>),
    Optional(Box<Binding>),
    Pair(Box<[Binding; 2]>),
    Other,
    Mutable,
}

#[derive(Clone, Default)]
pub struct Scope(Vec<(String, Binding)>);

/// Stands for whatever a glob import brings in.
const GLOB: &str = "*";

impl Scope {
    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        let name = name.to_string();
        self.0.iter().rev().find(|(bound, _)| *bound == name).map(|(_, binding)| binding)
    }

    pub fn of(&self, expr: &Expr) -> Option<&Binding> {
        match bare(expr) {
            Expr::Path(path) => self.get(path.path.get_ident()?),
            _ => None,
        }
    }

    /// Binds a pattern's names. Only an immutable name keeps the `meaning` of its value.
    pub fn bind_as(&mut self, pattern: &Pat, meaning: Binding) {
        match (pattern, meaning) {
            (Pat::Type(typed), meaning) => self.bind_as(&typed.pat, meaning),
            (Pat::Guard(guarded), meaning) => self.bind_as(&guarded.pat, meaning),
            (Pat::Tuple(pair), Binding::Pair(parts)) if pair.elems.len() == 2 && !has_rest(pair) => {
                pair.elems.iter().zip(*parts).for_each(|(pattern, part)| self.bind_as(pattern, part));
            }
            (Pat::TupleStruct(some), Binding::Optional(value)) if some.elems.len() == 1 => {
                self.bind_as(&some.elems[0], *value)
            }
            (Pat::Ident(name), meaning)
                if name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none() =>
            {
                self.0.push((name.ident.to_string(), meaning));
            }
            _ => self.visit_pat(pattern),
        }
    }

    /// Opens a block, whose items are in scope from its start.
    pub fn open(&mut self, statements: &[Stmt]) -> usize {
        let mark = self.0.len();
        for statement in statements {
            match statement {
                Stmt::Item(Item::Use(import)) => self.visit_use_tree(&import.tree),
                Stmt::Item(Item::Impl(_) | Item::Macro(_)) => {}
                // The name of an item is among its first words, and too many names only cost a chance to share.
                Stmt::Item(item) => self.bind_words(item.to_token_stream(), false),
                _ => {}
            }
        }
        mark
    }

    pub fn close(&mut self, mark: usize) {
        self.0.truncate(mark);
    }

    fn bind_words(&mut self, tokens: TokenStream, deep: bool) {
        for token in tokens {
            match token {
                TokenTree::Ident(word) => self.0.push((word.to_string(), Binding::Mutable)),
                TokenTree::Group(group) if deep => self.bind_words(group.stream(), deep),
                _ => {}
            }
        }
    }

    /// What `expr` uses from this scope.
    pub fn captures(&self, expr: &Expr) -> Vec<Binding> {
        let mut finder = Captures { outer: self, inner: Self::default(), found: Vec::new() };
        finder.visit_expr_mut(&mut expr.clone());
        finder.found.extend(self.0.iter().filter(|(name, _)| name == GLOB).map(|_| Binding::Other));
        finder.found
    }
}

impl Visit<'_> for Scope {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.0
            .push((name.ident.to_string(), if name.mutability.is_some() { Binding::Mutable } else { Binding::Other }));
        visit::visit_pat_ident(self, name);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.bind_words(call.tokens.clone(), true);
    }

    /// A guard's own bindings are made when it is walked.
    fn visit_expr(&mut self, _: &Expr) {}

    fn visit_use_name(&mut self, name: &syn::UseName) {
        self.0.push((name.ident.to_string(), Binding::Other));
    }

    fn visit_use_rename(&mut self, name: &syn::UseRename) {
        self.0.push((name.rename.to_string(), Binding::Other));
    }

    fn visit_use_glob(&mut self, _: &syn::UseGlob) {
        self.0.push((GLOB.into(), Binding::Other));
    }
}

fn has_rest(tuple: &syn::PatTuple) -> bool {
    tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_)))
}

/// Sees through parentheses, and the invisible ones that `macro_rules!` adds.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => bare(expr),
        _ => expr,
    }
}

/// Whether this is one of std's macros that only evaluate their arguments.
pub fn is_plain_macro(call: &syn::Macro) -> bool {
    let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let name = name.trim_start_matches("debug_");
    matches!(
        name,
        "assert" | "assert_eq" | "assert_ne" | "panic" | "unreachable" | "unimplemented" | "todo" | "matches"
    )
}

/// A visitor that keeps a [`Scope`] as it goes.
pub trait Scoped: VisitMut + Sized {
    fn scope(&mut self) -> &mut Scope;

    /// What a name stands for after `let name = value`.
    fn meaning(&self, value: &Expr) -> Binding;

    fn walk_bound(&mut self, pattern: &Pat, meaning: Binding, walk: impl FnOnce(&mut Self)) {
        let mark = self.scope().open(&[]);
        self.scope().bind_as(pattern, meaning);
        walk(self);
        self.scope().close(mark);
    }

    fn walk_statement(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Local(local) => {
                // An attribute might configure the statement out.
                let value = local.init.as_ref().filter(|_| local.attrs.is_empty()).map(|init| bare(&init.expr));
                let parts: Vec<(&Pat, Binding)> = match (&local.pat, value) {
                    (Pat::Tuple(names), Some(Expr::Tuple(values)))
                        if !has_rest(names) && names.elems.len() == values.elems.len() =>
                    {
                        names.elems.iter().zip(values.elems.iter().map(|value| self.meaning(value))).collect()
                    }
                    (pattern, _) => vec![(pattern, value.map_or(Binding::Other, |value| self.meaning(value)))],
                };
                local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
                parts.into_iter().for_each(|(pattern, meaning)| self.scope().bind_as(pattern, meaning));
            }
            Stmt::Macro(call) => {
                self.visit_macro_mut(&mut call.mac);
                // It might declare any name that it is given.
                if !is_plain_macro(&call.mac) {
                    self.scope().visit_macro(&call.mac);
                }
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    /// Visits the parts of `expr`, each with the names that are in scope for it.
    fn walk_expr(&mut self, expr: &mut Expr) {
        let mark = self.scope().open(&[]);
        match expr {
            // What a condition binds lasts until its `if`, `while` or arm closes it.
            Expr::Let(test) => {
                let meaning = self.meaning(&test.expr);
                self.visit_expr_mut(&mut test.expr);
                return self.scope().bind_as(&test.pat, meaning);
            }
            Expr::Binary(_) | Expr::Group(_) => return visit_mut::visit_expr_mut(self, expr),
            Expr::If(choice) => {
                self.visit_expr_mut(&mut choice.cond);
                self.visit_block_mut(&mut choice.then_branch);
                self.scope().close(mark);
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::Match(choice) => {
                let meaning = self.meaning(&choice.expr);
                self.visit_expr_mut(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.walk_bound(&arm.pat.clone(), meaning.clone(), |this| visit_mut::visit_arm_mut(this, arm));
                }
            }
            Expr::ForLoop(looping) => {
                self.visit_expr_mut(&mut looping.expr);
                self.walk_bound(&looping.pat, Binding::Other, |this| this.visit_block_mut(&mut looping.body));
            }
            Expr::Closure(closure) => {
                closure.inputs.iter().for_each(|input| self.scope().bind_as(input, Binding::Other));
                self.visit_expr_mut(&mut closure.body);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.scope().close(mark);
    }
}

struct Captures<'a> {
    outer: &'a Scope,
    inner: Scope,
    found: Vec<Binding>,
}

impl Captures<'_> {
    fn name(&mut self, name: &Ident) {
        if self.inner.get(name).is_none() {
            self.found.extend(self.outer.get(name).cloned());
        }
    }

    fn words(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(word) => self.name(&word),
                TokenTree::Group(group) => self.words(group.stream()),
                // A format string can name anything.
                TokenTree::Literal(text) if text.to_string().contains('{') => self.found.push(Binding::Other),
                _ => {}
            }
        }
    }
}

impl Scoped for Captures<'_> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.inner
    }

    fn meaning(&self, _: &Expr) -> Binding {
        Binding::Other
    }
}

impl VisitMut for Captures<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let mark = self.inner.open(&[]);
        block.stmts.iter_mut().for_each(|statement| self.walk_statement(statement));
        self.inner.close(mark);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.walk_expr(expr);
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        self.name(&path.segments[0].ident);
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if is_plain_macro(call) { self.words(call.tokens.clone()) } else { self.found.push(Binding::Mutable) }
    }
}
