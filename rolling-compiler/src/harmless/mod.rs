//! The one analysis that decides whether code may be moved, copied or run early.
//!
//! A faster form runs parts of a function on values that the function as written might never give them: a map under a
//! guard runs on every row, for instance. That is allowed only for code that is *harmless*: it always ends, never
//! panics, has no `unsafe`, and reads nothing but its input, the function's scalars and constants.
//!
//! The analysis walks the code with a rough type for each expression (`types`), and knows a list of operations on those
//! types (`operators`, `library`). It follows calls into the marked item (`declarations`, `callees`). Whatever it does
//! not know is a [`Doubt`], and the code then stays where it was written.
//!
//! Some operations are harmless on most values, such as an integer division or a `while` loop. For code with those it
//! writes a *checked copy*, which gives `None` instead of panicking or looping for long.

mod callees;
mod calls;
mod declarations;
mod library;
mod operators;
mod paths;
mod patterns;
mod types;
mod walk;

use std::collections::{BTreeMap, HashMap};

use syn::{Expr, Ident, Item, Stmt, Type};

use self::declarations::{Declarations, Level};
pub use self::types::Ty;
use self::walk::Walk;
use crate::names::Survey;
use crate::parse::Function;

/// Why some code is not known to be harmless, as `explain` says it.
pub type Doubt = &'static str;

/// What a name means in the function's body, at the place of the code in question.
pub enum Meaning {
    /// An item at the top of the function or of its module, or a name from the preludes.
    Declared,
    /// A variable that the faster form has too.
    Available(Ty),
    /// A constant of an inner block.
    Constant(Box<Type>),
    Unavailable(Doubt),
}

pub type Surroundings<'a> = &'a dyn Fn(&Ident) -> Meaning;

/// A function of one value, in a form that may run on any.
#[derive(Clone)]
pub struct Early {
    pub function: Expr,
    /// Whether it is a checked copy, which gives an `Option` of the output.
    pub is_checked: bool,
    pub output: Ty,
}

pub struct Analysis<'a> {
    survey: &'a Survey,
    declarations: Declarations<'a>,
    /// The rough types of the rolling function's type parameters.
    generics: Vec<(String, Ty)>,
    checks_overflow: bool,
    /// Whether each function that has been met needs a checked copy, by the address of its body.
    verdicts: HashMap<*const syn::Block, Result<bool, Doubt>>,
    /// Those copies, by the address of the original, to be declared beside it.
    copies: BTreeMap<usize, (Level, Item)>,
}

impl<'a> Analysis<'a> {
    /// `neighbours` are the items of the function's module.
    pub fn new(function: &'a Function, neighbours: &'a [Item], survey: &'a Survey) -> Self {
        let declarations = Declarations::new(neighbours, &function.item.block, survey);
        let (verdicts, copies) = Default::default();
        let checks_overflow = crate::device::checks_overflow();
        let mut analysis = Self { survey, declarations, generics: Vec::new(), checks_overflow, verdicts, copies };
        let mut generics = types::bounded(&function.item.sig.generics);
        for (index, (_, ty)) in generics.iter_mut().enumerate() {
            let mut listed = function.instances().into_iter().map(|instance| analysis.signature_type(&instance[index]));
            if *ty == Ty::Number && listed.all(|listed| listed == Ok(Ty::Float)) {
                *ty = Ty::Float;
            }
        }
        analysis.generics = generics;
        analysis
    }

    pub fn signature_type(&mut self, ty: &Type) -> Result<Ty, Doubt> {
        self.walk(Level::Module, &|_| Meaning::Declared).ty(ty)
    }

    /// `function` is a closure or a path, which is given a value of the type `input`.
    pub fn function(&mut self, function: &Expr, input: Ty, around: Surroundings) -> Result<Early, Doubt> {
        let (copy, output) = self.walk(Level::Function, around).function(function, vec![input])?;
        Ok(Early { is_checked: copy.is_some(), function: copy.unwrap_or_else(|| function.clone()), output })
    }

    /// The type of an expression that is harmless as it stands, with no checks.
    pub fn value(&mut self, expr: &Expr, around: Surroundings) -> Result<Ty, Doubt> {
        walk::without_cfg(expr)?;
        let mut walk = self.walk(Level::Function, around);
        let ty = walk.expr(&mut expr.clone())?;
        if walk.has_checks || walk.has_jumps { Err("it could panic, or leave the function") } else { Ok(ty) }
    }

    /// Whether the reduction that `expr` makes needs the checked copies of its methods.
    pub fn reduction(&mut self, expr: &Expr, around: Surroundings) -> Result<bool, Doubt> {
        match self.value(expr, around)? {
            Ty::Reduction => Ok(false),
            Ty::Own(own, _) => self.own_reduction(&own),
            _ => Err("the type of its reduction is not known"),
        }
    }

    /// Whether the first statements of the function's body are harmless as they stand.
    pub fn are_harmless(&mut self, statements: &[Stmt], around: Surroundings) -> bool {
        let mut walk = self.walk(Level::Function, around);
        let mut code = statements.iter().filter(|statement| !matches!(statement, Stmt::Item(_))).cloned();
        code.all(|mut statement| walk.statement(&mut statement).is_ok()) && !walk.has_checks
    }

    /// The checked copies that are to be declared in the function's body, and those for its module.
    pub fn into_copies(self) -> (Vec<Item>, BTreeMap<usize, Item>) {
        let (inner, outer): (Vec<_>, Vec<_>) = self.copies.into_iter().partition(|(_, copy)| copy.0 == Level::Function);
        let inner = inner.into_iter().map(|(_, (_, item))| item).collect();
        (inner, outer.into_iter().map(|(address, (_, item))| (address, item)).collect())
    }

    fn walk<'w>(&'w mut self, level: Level, around: Surroundings<'w>) -> Walk<'w, 'a> {
        let generics = self.generics.clone();
        Walk::new(self, level, generics, around)
    }
}
