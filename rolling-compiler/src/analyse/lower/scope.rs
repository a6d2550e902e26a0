//! What each name means at a point in the body.

use std::collections::HashSet;

use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Item, Pat, Stmt, Type};

use super::edges::Edge;
use super::indices::{Cursor, Limits, Margin};
use super::recipe::Recipe;
use super::uniform::Uniform;
use super::view::View;
use crate::analyse::names::{Imports, Survey, item_name, items_of, word, words};
use crate::parse::bare;

#[derive(Clone)]
pub enum Binding {
    Param(usize, ParamKind),
    /// A window made from the parameters. One that has maps has a recipe.
    View(View, Option<Recipe>),
    /// A mapped window without a recipe: the code that makes it again, and the scope's `mark` where that was written.
    Remade(Box<Expr>, usize),
    /// A `mut` window that is only ever given slices of itself.
    Narrowing(View),
    Uniform(Uniform),
    /// The length of the function's window.
    Len,
    /// An integer that is less than that length by at least this much.
    Index(Margin),
    /// A `mut` integer, with what is known of it until it is first used.
    Counter(Limits),
    /// An index that moves with a lowered loop.
    RowIndex(Cursor),
    /// The value that a window parameter has at the step of this name.
    Value(Ident, usize),
    /// A `Masked`, an `Option`, a reference or a pair of such things.
    Masked(Box<Binding>),
    Optional(Box<Binding>),
    Reference(Box<Binding>),
    Pair(Box<[Binding; 2]>),
    Other,
    /// A variable that is `mut`, or a name that could be anything.
    Mutable,
    /// An item of the function's outermost block.
    Declared,
    /// An item of an inner block, with its type if it is a constant.
    Inner(Option<Box<Type>>),
}

impl Binding {
    pub fn may_change(&self) -> bool {
        matches!(self, Self::Mutable | Self::Counter(_) | Self::Narrowing(_))
    }

    pub fn is_window(&self) -> bool {
        matches!(self, Self::Param(_, ParamKind::Window) | Self::View(..) | Self::Remade(..) | Self::Narrowing(_))
    }
}

#[derive(Clone, Default)]
pub struct Scope(Vec<Name>);

#[derive(Clone)]
struct Name {
    text: String,
    /// The token that bound it, if it is a variable. Only a copy of that is sure to be the same variable.
    token: Option<Ident>,
    binding: Binding,
    /// What its value is as an index, if it is an immutable variable.
    edge: Option<Edge>,
}

/// Stands for every name, after a glob import of names that are not known.
const ANY_NAME: &str = "*";

impl Scope {
    /// Tells apart the things that have had this name.
    pub fn place(&self, name: &Ident) -> Option<usize> {
        let text = word(name);
        self.0.iter().rposition(|name| name.text == text || name.text == ANY_NAME)
    }

    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        self.place(name).map(|place| &self.0[place].binding)
    }

    pub fn of(&self, expr: &Expr) -> Option<&Binding> {
        self.get(name_of(expr)?)
    }

    pub fn edge(&self, name: &Ident) -> Option<&Edge> {
        self.0[self.place(name)?].edge.as_ref()
    }

    /// For a pattern that has just been bound.
    pub fn set_edge(&mut self, pattern: &Pat, edge: Option<Edge>) {
        let name = variable(pattern).filter(|name| name.mutability.is_none());
        if let Some(place) = name.and_then(|name| self.place(&name.ident)) {
            self.0[place].edge = edge;
        }
    }

    /// The variables that are not hidden, from the oldest.
    pub fn variables(&self) -> impl Iterator<Item = (&Ident, &Binding)> {
        self.0.iter().enumerate().filter_map(|(place, name)| {
            name.token.as_ref().filter(|token| self.place(token) == Some(place)).map(|token| (token, &name.binding))
        })
    }

    /// Whether these names still mean what they did at `mark`.
    pub fn keeps_meanings(&self, names: &HashSet<String>, mark: usize) -> bool {
        self.0[mark..].iter().all(|name| name.text != ANY_NAME && !names.contains(&name.text))
    }

    pub fn has_unknown_names(&self) -> bool {
        !self.keeps_meanings(&HashSet::new(), 0)
    }

    /// Forgets the first values of the counters that this code could change.
    pub fn forget_counts(&mut self, code: &impl ToTokens) {
        self.forget_counts_before(self.mark(), code);
    }

    pub fn forget_counts_before(&mut self, mark: usize, code: &impl ToTokens) {
        let mut used = None;
        for name in &mut self.0[..mark] {
            if let Binding::Counter(limits) = &mut name.binding
                && used.get_or_insert_with(|| words(code)).contains(&name.text)
            {
                *limits = Limits::default();
            }
        }
    }

    fn add(&mut self, text: String, binding: Binding) {
        self.0.push(Name { text, token: None, binding, edge: None });
    }

    fn add_variable(&mut self, token: &Ident, binding: Binding) {
        self.0.push(Name { text: word(token), token: Some(token.clone()), binding, edge: None });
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
            (Pat::Reference(lent), Binding::Reference(value)) => self.bind_as(&lent.pat, *value),
            (Pat::Ident(name), _) if self.is_constant(&name.ident) => {}
            (Pat::Ident(name), mutable @ (Binding::Counter(_) | Binding::Narrowing(_))) => {
                self.add_variable(&name.ident, mutable)
            }
            (Pat::Ident(name), meaning)
                if name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none() =>
            {
                // A name with a capital may be a constant of the module, which the pattern only compares with.
                let is_variable =
                    matches!(meaning, Binding::Param(..)) || !word(&name.ident).starts_with(char::is_uppercase);
                self.add_variable(&name.ident, if is_variable { meaning } else { Binding::Other });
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
        if imports.has_unknown {
            self.add(ANY_NAME.into(), Binding::Mutable);
        }
        imports.known.iter().for_each(|import| self.add(word(&import.name), binding(None)));
        for item in items {
            let constant = if let Item::Const(constant) = item { Some(constant.ty.clone()) } else { None };
            match item_name(item) {
                Some(name) if survey.is_conditional(item) => self.bind_words(name),
                Some(name) => self.add(word(name), binding(constant)),
                None if matches!(item, Item::ForeignMod(_) | Item::Verbatim(_)) => self.bind_words(item),
                None => {}
            }
        }
        if statements.iter().any(|line| matches!(line, Stmt::Macro(call) if !survey.is_plain_macro(&call.mac))) {
            survey.made_by_macros.iter().for_each(|name| self.add(name.clone(), Binding::Mutable));
        }
        mark
    }

    /// Forgets what every name in this code means.
    pub fn bind_words(&mut self, code: &impl ToTokens) {
        words(code).into_iter().for_each(|name| self.add(name, Binding::Mutable));
    }
}

impl Visit<'_> for Scope {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        if !self.is_constant(&name.ident) {
            self.add_variable(&name.ident, if name.mutability.is_some() { Binding::Mutable } else { Binding::Other });
        }
        visit::visit_pat_ident(self, name);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.bind_words(&call.tokens);
    }

    /// A guard's own bindings are made when it is walked.
    fn visit_expr(&mut self, _: &Expr) {}
}

pub fn name_of(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// The pattern, if it is sure to bind the whole value to one variable.
pub fn variable(pattern: &Pat) -> Option<&syn::PatIdent> {
    match pattern {
        Pat::Type(typed) => variable(&typed.pat),
        Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
            Some(name).filter(|name| !word(&name.ident).starts_with(char::is_uppercase))
        }
        _ => None,
    }
}

pub fn has_rest(tuple: &syn::PatTuple) -> bool {
    tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_)))
}
