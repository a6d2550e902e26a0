//! What each name means at a point in the body.

use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Item, Pat, Stmt, Type};

use super::recipe::Recipe;
use super::view::View;
use crate::analyse::names::{Imports, Survey, item_name, items_of, word, words};
use crate::parse::bare;

#[derive(Clone)]
pub enum Binding {
    Param(usize, ParamKind),
    /// A window made from the parameters. One that has maps has a recipe.
    View(View, Option<Recipe>),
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
    /// A variable that is `mut`, or a name that could be anything.
    Mutable,
    /// An item of the function's outermost block.
    Declared,
    /// An item of an inner block, with its type if it is a constant.
    Inner(Option<Box<Type>>),
}

#[derive(Clone, Default)]
pub struct Scope(Vec<(String, Binding)>);

/// Stands for every name, after a glob import of names that are not known.
const ANY_NAME: &str = "*";

impl Scope {
    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        let name = word(name);
        self.0.iter().rev().find(|(bound, _)| *bound == name || bound == ANY_NAME).map(|(_, binding)| binding)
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
            (Pat::Ident(name), _) if self.is_constant(&name.ident) => {}
            (Pat::Ident(name), meaning)
                if name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none() =>
            {
                // A name with a capital may be a constant of the module, which the pattern only compares with.
                let is_variable =
                    matches!(meaning, Binding::Param(..)) || !word(&name.ident).starts_with(char::is_uppercase);
                self.0.push((word(&name.ident), if is_variable { meaning } else { Binding::Other }));
            }
            _ => self.visit_pat(pattern),
        }
    }

    fn is_constant(&self, name: &Ident) -> bool {
        name == "None" || matches!(self.get(name), Some(Binding::Inner(Some(_))))
    }

    /// A place to `close` the scope back to.
    pub fn mark(&self) -> usize {
        self.0.len()
    }

    pub fn close(&mut self, mark: usize) {
        self.0.truncate(mark);
    }

    /// Opens a block, whose items are in scope from its start, and gives its `mark`.
    pub fn open(&mut self, statements: &[Stmt], is_outermost: bool, survey: &Survey) -> usize {
        let (mark, items) = (self.mark(), items_of(statements));
        let binding = |constant| if is_outermost { Binding::Declared } else { Binding::Inner(constant) };
        let imports = Imports::of(&items, survey);
        self.0.extend(imports.has_unknown.then(|| (ANY_NAME.into(), Binding::Mutable)));
        self.0.extend(imports.known.iter().map(|import| (word(&import.name), binding(None))));
        for item in items {
            let constant = if let Item::Const(constant) = item { Some(constant.ty.clone()) } else { None };
            match item_name(item) {
                Some(name) if survey.is_conditional(item) => self.bind_words(name),
                Some(name) => self.0.push((word(name), binding(constant))),
                None if matches!(item, Item::ForeignMod(_) | Item::Verbatim(_)) => self.bind_words(item),
                None => {}
            }
        }
        if statements.iter().any(|line| matches!(line, Stmt::Macro(call) if !survey.is_plain_macro(&call.mac))) {
            self.0.extend(survey.made_by_macros.iter().map(|name| (name.clone(), Binding::Mutable)));
        }
        mark
    }

    /// Forgets what every name in this code means.
    pub fn bind_words(&mut self, code: &impl ToTokens) {
        self.0.extend(words(code).into_iter().map(|name| (name, Binding::Mutable)));
    }
}

impl Visit<'_> for Scope {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        if !self.is_constant(&name.ident) {
            self.0.push((word(&name.ident), if name.mutability.is_some() { Binding::Mutable } else { Binding::Other }));
        }
        visit::visit_pat_ident(self, name);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.bind_words(&call.tokens);
    }

    /// A guard's own bindings are made when it is walked.
    fn visit_expr(&mut self, _: &Expr) {}
}

pub fn has_rest(tuple: &syn::PatTuple) -> bool {
    tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_)))
}
