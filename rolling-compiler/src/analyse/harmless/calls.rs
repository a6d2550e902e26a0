//! Calls, in either spelling: `x.abs()` or `f64::abs(x)`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Expr, ExprCall, ExprMethodCall, GenericArgument, parse_quote};

use super::Doubt;
use super::callees::checked_name;
use super::operators::dereferenced;
use super::paths::Target;
use super::types::{Ty, UNKNOWN_TYPE};
use super::walk::{Walk, fail};
use crate::analyse::names::{last_word, word};
use crate::parse::bare;

pub const UNKNOWN_CALL: Doubt = "it calls a function that is not known to be safe to run on other values";

/// What is known of a call.
pub struct Effect {
    pub result: Ty,
    pub risk: Risk,
}

pub enum Risk {
    None,
    /// It panics unless this holds. The receiver is `__0` and the arguments are `__1` and so on.
    Unless(TokenStream),
    /// It is one of the item's own functions, and has a checked copy.
    HasCopy,
}

impl From<Ty> for Effect {
    fn from(result: Ty) -> Self {
        Self { result, risk: Risk::None }
    }
}

impl Walk<'_, '_> {
    pub fn call(&mut self, expr: &mut Expr) -> Result<Ty, Doubt> {
        let (Effect { result, risk }, references) = match expr {
            Expr::MethodCall(call) => self.method_call(call)?,
            Expr::Call(call) => (self.path_call(call)?, 0),
            _ => return Err(UNKNOWN_CALL),
        };
        let checked = match (risk, &mut *expr) {
            (Risk::None, _) => return Ok(result),
            (Risk::HasCopy, Expr::MethodCall(call)) => {
                call.method = checked_name(&call.method);
                quote!(#call?)
            }
            (Risk::HasCopy, Expr::Call(call)) => {
                let Expr::Path(mut path) = bare(&call.func).clone() else { return Err(UNKNOWN_CALL) };
                path.path.segments.last_mut().into_iter().for_each(|last| last.ident = checked_name(&last.ident));
                let arguments = &call.args;
                quote!(#path(#arguments)?)
            }
            (Risk::Unless(condition), call) => {
                let mut operands = match call {
                    Expr::MethodCall(call) => Vec::from_iter([&mut *call.receiver].into_iter().chain(&mut call.args)),
                    Expr::Call(call) => call.args.iter_mut().collect(),
                    _ => return Err(UNKNOWN_CALL),
                };
                let names = Vec::from_iter((0..operands.len()).map(|index| format_ident!("__{index}")));
                let named = operands.iter_mut().zip(&names);
                let values =
                    Vec::from_iter(named.map(|(operand, name)| std::mem::replace(*operand, parse_quote!(#name))));
                let (receiver, fail) = (dereferenced(quote!(__0), references), fail());
                quote!(match (#(#values,)*) { (#(#names,)*) => { if !{ let __0 = &#receiver; #condition } { #fail } #call } })
            }
            _ => return Err(UNKNOWN_CALL),
        };
        (*expr, self.has_checks) = (parse_quote!((#checked)), true);
        Ok(result)
    }

    /// Also gives the number of references that the receiver is behind.
    fn method_call(&mut self, call: &mut ExprMethodCall) -> Result<(Effect, usize), Doubt> {
        let (receiver, references) = self.expr(&mut call.receiver)?.peeled();
        let stated = match call.turbofish.as_ref().and_then(|types| types.args.first()) {
            Some(GenericArgument::Type(ty)) => self.ty(ty)?,
            _ => Ty::Inferred,
        };
        let arguments = call.args.iter_mut().collect();
        Ok((self.method(receiver, &word(&call.method), stated, arguments)?, references))
    }

    fn method(&mut self, receiver: Ty, name: &str, stated: Ty, arguments: Vec<&mut Expr>) -> Result<Effect, Doubt> {
        // Where a float's or a window's method is known here, it is the type's own and takes it by value.
        let is_certain = matches!(receiver, Ty::Float | Ty::Window(_)) && !name.ends_with("cmp");
        if self.analysis.survey.may_replace(name, !is_certain) {
            return Err("it calls a method that one of your traits has");
        }
        if let Ty::Own(own, _) = &receiver
            && let Some(effect) = self.own_method(own, name)?
        {
            return self.each(arguments).map(|_| effect);
        }
        self.library_method(receiver, name, stated, arguments)
    }

    fn path_call(&mut self, call: &mut ExprCall) -> Result<Effect, Doubt> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = bare(&call.func) else { return Err(UNKNOWN_CALL) };
        let is_renamed = |function: &syn::ItemFn| last_word(path) != word(&function.sig.ident);
        let effect = match self.resolve(path)? {
            Target::Function(function, _) if is_renamed(function) => return Err(UNKNOWN_CALL),
            Target::Function(function, level) => self.own_function(function, level)?,
            Target::Variant(ty, _) | Target::Type(ty @ Ty::Own(..)) | Target::Alias(ty @ Ty::Own(..)) => ty.into(),
            Target::Method(ty, name) => return self.associated(ty, &name, call.args.iter_mut().collect()),
            Target::Library(name) => {
                return self.library_function(&name, call.args.iter_mut().collect()).map(Into::into);
            }
            _ => return Err(UNKNOWN_CALL),
        };
        self.each(&mut call.args).map(|_| effect)
    }

    /// `Type::name(arguments)`.
    fn associated(&mut self, ty: Ty, name: &str, mut arguments: Vec<&mut Expr>) -> Result<Effect, Doubt> {
        if self.analysis.survey.trait_methods.contains(name) {
            return Err("it calls a method that one of your traits has");
        }
        if let Ty::Own(own, _) = &ty
            && let Some(effect) = self.own_method(own, name)?
        {
            return self.each(arguments).map(|_| effect);
        }
        let result = match (&ty, name) {
            (Ty::Option(_), "Some") => Ty::Option(self.each(arguments)?.pop().ok_or(UNKNOWN_TYPE)?.into()),
            (Ty::Masked(_), "new") => Ty::Masked(self.each(arguments)?.pop().ok_or(UNKNOWN_TYPE)?.into()),
            (Ty::Masked(_), "null") | (Ty::Reduction, "default") => ty,
            (_, "default") if !self.overrides("Default") => ty,
            (Ty::Time, "new") | (Ty::Float, "from_bits") | (Ty::Float | Ty::Integer | Ty::Number, "from_f64") => {
                self.each(arguments).map(|_| ty)?
            }
            (_, "from") => {
                let given = self.each(arguments)?;
                let is_builtin = given.iter().all(|given| given.is_number() || *given == Ty::Bool) && ty.is_number();
                Some(ty).filter(|_| is_builtin || !self.overrides("From")).ok_or(UNKNOWN_CALL)?
            }
            _ if arguments.is_empty() => return Err(UNKNOWN_CALL),
            _ => {
                let (given, references) = self.expr(arguments.remove(0))?.peeled();
                let effect = self.library_method(given.join(ty), name, Ty::Inferred, arguments)?;
                return Some(effect)
                    .filter(|effect| references == 0 || matches!(effect.risk, Risk::None))
                    .ok_or(UNKNOWN_CALL);
            }
        };
        Ok(result.into())
    }

    fn library_function(&mut self, name: &str, arguments: Vec<&mut Expr>) -> Result<Ty, Doubt> {
        if let ("from_fn", [function]) = (name, &arguments[..]) {
            return Ok(Ty::Array(self.harmless_function(function, vec![Ty::Integer])?.into(), None));
        }
        match (name, &self.each(arguments)?[..]) {
            ("default", []) if !self.overrides("Default") => Ok(Ty::Inferred),
            ("min" | "max", [a, b]) => self.compares_plainly(a).map(|()| a.clone().join(b.clone())),
            ("swap", [_, _]) => Ok(Ty::UNIT),
            ("replace", [Ty::Ref(held), _]) => Ok((**held).clone()),
            _ => Err(UNKNOWN_CALL),
        }
    }

    /// The result of a function that the library calls. It can have no checks, since those could not leave the library.
    pub fn harmless_function(&mut self, function: &Expr, inputs: Vec<Ty>) -> Result<Ty, Doubt> {
        match self.function(function, inputs)? {
            (None, result) => Ok(result),
            _ => Err("a closure inside it could panic"),
        }
    }
}
