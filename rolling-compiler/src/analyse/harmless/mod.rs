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

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Expr, Ident, Item, Stmt, Type};

use self::declarations::Declarations;
pub use self::declarations::Level;
pub use self::types::{Ty, literal_integer};
use self::walk::Walk;
use crate::analyse::names::Survey;
use crate::analyse::reach::HelperNames;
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

/// What is known of the code around a function.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The items of its marked module.
    pub neighbours: &'a [Item],
    /// What it reaches elsewhere in its crate, if a name is enough to tell which of those items is meant.
    pub helpers: Option<(&'a [Item], &'a HelperNames)>,
    pub survey: &'a Survey,
    pub checks_overflow: bool,
    /// Whether the build fails if a name does not lead to the helper that it seems to.
    pub checks_names: bool,
}

/// Tells what each name means at the place of the code in question.
pub type Around<'a> = &'a dyn Fn(&Ident) -> Meaning;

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
    checks_names: bool,
    /// Whether each function that has been met needs a checked copy, by the address of its body.
    verdicts: HashMap<*const syn::Block, Result<bool, Doubt>>,
    /// Those copies, each to be declared at the level of its original.
    copies: Vec<(Level, Item)>,
}

impl<'a> Analysis<'a> {
    pub fn new(function: &'a Function, surroundings: Surroundings<'a>) -> Self {
        let declarations = Declarations::new(&function.item.block, surroundings);
        let (verdicts, copies) = Default::default();
        let Surroundings { survey, checks_overflow, checks_names, .. } = surroundings;
        let mut analysis =
            Self { survey, declarations, generics: Vec::new(), checks_overflow, checks_names, verdicts, copies };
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
    pub fn function(&mut self, function: &Expr, input: Ty, around: Around) -> Result<Early, Doubt> {
        let (copy, output) = self.walk(Level::Function, around).function(function, vec![input])?;
        Ok(Early { is_checked: copy.is_some(), function: copy.unwrap_or_else(|| function.clone()), output })
    }

    /// The type of an expression that is harmless as it stands, with no checks.
    pub fn value(&mut self, expr: &Expr, around: Around) -> Result<Ty, Doubt> {
        self.without_cfg(expr)?;
        let mut walk = self.walk(Level::Function, around);
        let ty = walk.expr(&mut expr.clone())?;
        if walk.has_checks || walk.has_jumps { Err("it could panic, or leave the function") } else { Ok(ty) }
    }

    /// Whether the reduction that `expr` makes needs the checked copies of its methods.
    pub fn reduction(&mut self, expr: &Expr, around: Around) -> Result<bool, Doubt> {
        match self.value(expr, around)? {
            Ty::Reduction => Ok(false),
            Ty::Own(own, _) => self.own_reduction(&own),
            _ => Err("the type of its reduction is not known"),
        }
    }

    /// The user's own function that this path is sure to name, and where it is declared.
    pub fn callee(&mut self, path: &syn::Path, around: Around) -> Option<(&'a syn::ItemFn, Level)> {
        match self.walk(Level::Function, around).resolve(path) {
            Ok(paths::Target::Function(function, level)) if level != Level::Crate || self.checks_names => {
                Some((function, level))
            }
            _ => None,
        }
    }

    /// Where the item is declared that code at the level `from` means by this name.
    pub fn level_of(&self, name: &str, from: Level) -> Option<Level> {
        self.declarations.get(name, from).map(|(level, _)| level)
    }

    /// Whether the first statements of the function's body are harmless as they stand.
    pub fn are_harmless(&mut self, statements: &[Stmt], around: Around) -> bool {
        let mut walk = self.walk(Level::Function, around);
        let mut code = statements.iter().filter(|statement| !matches!(statement, Stmt::Item(_))).cloned();
        code.all(|mut statement| walk.statement(&mut statement).is_ok()) && !walk.has_checks
    }

    /// The checked copies that are to be declared in the function's body, and those for its module.
    pub fn into_copies(self) -> [Vec<Item>; 2] {
        let at = |level| self.copies.iter().filter(move |copy| copy.0 == level).map(|copy| copy.1.clone()).collect();
        [Level::Function, Level::Module].map(at)
    }

    /// A copy must stand beside its original, and a macro cannot put anything beside a helper.
    fn add_copy(&mut self, level: Level, copy: Item) -> Result<(), Doubt> {
        if level == Level::Crate {
            return Err("it uses a helper that could panic or loop for long, from outside the marked item");
        }
        let text = copy.to_token_stream().to_string();
        if !self.copies.iter().any(|(at, known)| *at == level && known.to_token_stream().to_string() == text) {
            self.copies.push((level, copy));
        }
        Ok(())
    }

    /// Code that is configured out need not agree with the types around it.
    fn without_cfg(&self, code: &impl ToTokens) -> Result<(), Doubt> {
        if self.survey.has_cfg_in(code) { Err("it has a `cfg`") } else { Ok(()) }
    }

    fn walk<'w>(&'w mut self, level: Level, around: Around<'w>) -> Walk<'w, 'a> {
        let generics = self.generics.clone();
        Walk::new(self, level, generics, around)
    }
}
