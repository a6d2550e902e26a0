//! Walks one function or closure: its statements and its control flow. It turns the code into its checked copy as it
//! goes, so it is given a clone.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Item, ItemImpl, Lit, Pat, ReturnType, Stmt, Token, parse_quote};

use super::declarations::Level;
use super::paths::Target;
use super::patterns::member_name;
use super::types::{Ty, UNKNOWN_TYPE};
use super::{Analysis, Around, Doubt};
use crate::analyse::names::{items_of, last_word, word, words};
use crate::parse::bare;

pub const UNKNOWN_CODE: Doubt = "it has code that is not known to be safe to run on other values";

/// The turns that the loops of a checked copy may take. A longer loop is left to the rows that really ask for it.
const MAX_TURNS: u32 = 1024;

pub struct Walk<'w, 'a> {
    pub analysis: &'w mut Analysis<'a>,
    pub level: Level,
    pub generics: Vec<(String, Ty)>,
    pub around: Around<'w>,
    /// The `impl` that the code is in.
    pub block: Option<&'a ItemImpl>,
    pub locals: Vec<(String, Ty)>,
    /// What is known from the `return`s so far.
    pub returned: Ty,
    pub has_checks: bool,
    pub has_jumps: bool,
    /// Stops cycles of aliases and imports.
    pub depth: u8,
}

pub fn some(value: impl quote::ToTokens) -> TokenStream {
    quote!(::core::option::Option::Some(#value))
}

/// Leaves a checked copy.
pub fn fail() -> TokenStream {
    quote!(return ::core::option::Option::None)
}

/// The body of a checked copy.
pub fn checked_body(body: impl quote::ToTokens) -> Block {
    let result = some(body);
    parse_quote!({ let mut __turns = #MAX_TURNS; #result })
}

impl<'w, 'a> Walk<'w, 'a> {
    pub fn new(analysis: &'w mut Analysis<'a>, level: Level, generics: Vec<(String, Ty)>, around: Around<'w>) -> Self {
        let (locals, returned) = (Vec::new(), Ty::Inferred);
        let (block, has_checks, has_jumps, depth) = (None, false, false, 0);
        Self { analysis, level, generics, around, block, locals, returned, has_checks, has_jumps, depth }
    }

    /// Walks a closure, or the path of a function. It gives the checked copy, if one is needed, and the result's type.
    pub fn function(&mut self, function: &Expr, inputs: Vec<Ty>) -> Result<(Option<Expr>, Ty), Doubt> {
        self.analysis.without_cfg(function)?;
        let mut closure = match bare(function) {
            Expr::Closure(closure) if closure.inputs.len() == inputs.len() => closure.clone(),
            Expr::Path(path) => {
                let names = Vec::from_iter((0..inputs.len()).map(|index| quote::format_ident!("__input_{index}")));
                parse_quote!(|#(#names),*| #path(#(#names),*))
            }
            _ => return Err(UNKNOWN_CODE),
        };
        let mut inner = Walk::new(self.analysis, self.level, self.generics.clone(), self.around);
        (inner.block, inner.locals) = (self.block, self.locals.clone());
        closure.inputs.iter_mut().zip(inputs).try_for_each(|(pattern, ty)| inner.bind(pattern, ty))?;
        let mut output = inner.expr(&mut closure.body)?.join(inner.returned.clone());
        if let ReturnType::Type(_, stated) = &mut closure.output {
            output = inner.ty(stated)?.stated_for(output);
            *stated = parse_quote!(::core::option::Option<#stated>);
        }
        let body = checked_body(&closure.body);
        *closure.body = parse_quote!(#body);
        Ok((inner.has_checks.then_some(Expr::Closure(closure)), output))
    }

    pub fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.locals.len();
        let result = walk(self);
        self.locals.truncate(count);
        result
    }

    pub fn block(&mut self, block: &mut Block) -> Result<Ty, Doubt> {
        self.scoped(|this| {
            for item in items_of(&block.stmts) {
                match item {
                    Item::Const(constant) => {
                        this.analysis.without_cfg(item)?;
                        let ty = this.ty(&constant.ty)?;
                        this.locals.push((word(&constant.ident), ty));
                    }
                    _ => return Err("it declares an item in an inner block"),
                }
            }
            let mut last = Ty::Inferred;
            for statement in block.stmts.iter_mut().filter(|statement| !matches!(statement, Stmt::Item(_))) {
                last = this.statement(statement)?;
            }
            Ok(last)
        })
    }

    /// Gives the type that a block has if this is its last statement.
    pub fn statement(&mut self, statement: &mut Stmt) -> Result<Ty, Doubt> {
        self.analysis.without_cfg(statement)?;
        match statement {
            Stmt::Local(local) => {
                let mut ty = Ty::Inferred;
                if let Some(init) = &mut local.init {
                    ty = self.expr(&mut init.expr)?;
                    init.diverge.iter_mut().try_for_each(|(_, otherwise)| self.expr(otherwise).map(drop))?;
                }
                self.bind(&mut local.pat, ty)?;
            }
            Stmt::Expr(expr, None) => return self.expr(expr),
            Stmt::Expr(expr, Some(_)) => _ = self.expr(expr)?,
            Stmt::Macro(call) => {
                let mut expr = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                self.expr(&mut expr)?;
                *statement = Stmt::Expr(expr, call.semi_token);
            }
            Stmt::Item(_) => return Err(UNKNOWN_CODE),
        }
        // It is `()`, or the block never ends.
        Ok(Ty::Inferred)
    }

    pub fn each<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Result<Vec<Ty>, Doubt> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn expr(&mut self, expr: &mut Expr) -> Result<Ty, Doubt> {
        Ok(match expr {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) if !number.suffix().starts_with('f') => Ty::Integer,
                Lit::Byte(_) => Ty::Integer,
                Lit::Int(_) | Lit::Float(_) => Ty::Float,
                Lit::Bool(_) => Ty::Bool,
                _ => return Err(UNKNOWN_TYPE),
            },
            Expr::Path(path) if path.qself.is_none() => match self.resolve(&path.path)? {
                Target::Literal(_) => Ty::Integer,
                Target::Value(ty) | Target::Variant(ty, syn::Fields::Unit) | Target::Type(ty @ Ty::Reduction) => ty,
                Target::Type(ty) | Target::Alias(ty) if self.struct_fields(&ty)?.is_empty() => ty,
                _ => return Err(UNKNOWN_CODE),
            },
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => self.expr(expr)?,
            Expr::Reference(reference) => Ty::Ref(self.expr(&mut reference.expr)?.into()),
            Expr::Tuple(tuple) => Ty::Tuple(self.each(&mut tuple.elems)?),
            Expr::Array(array) => {
                let items = self.each(&mut array.elems)?;
                Ty::Array(items.into_iter().fold(Ty::Inferred, Ty::join).into(), Some(array.elems.len()))
            }
            Expr::Repeat(array) => Ty::Array(self.expr(&mut array.expr)?.into(), self.length(&array.len)),
            Expr::Struct(record) if record.qself.is_none() => {
                for field in &mut record.fields {
                    // A short field, such as `x`, is printed without its value.
                    field.colon_token.get_or_insert_default();
                    self.expr(&mut field.expr)?;
                }
                self.each(record.rest.as_deref_mut())?;
                match self.resolve(&record.path)? {
                    Target::Type(ty) | Target::Alias(ty) | Target::Variant(ty, _) => ty,
                    _ => return Err(UNKNOWN_TYPE),
                }
            }
            Expr::Field(field) => match (self.expr(&mut field.base)?.peeled().0, &field.member) {
                (Ty::Tuple(parts), syn::Member::Unnamed(at)) => {
                    parts.get(at.index as usize).ok_or(UNKNOWN_TYPE)?.clone()
                }
                (owner, member) => {
                    let mut fields = self.struct_fields(&owner)?.into_iter();
                    fields.find(|(name, _)| *name == member_name(member)).ok_or(UNKNOWN_TYPE)?.1
                }
            },
            Expr::Cast(cast) => {
                self.expr(&mut cast.expr)?;
                Some(self.ty(&cast.ty)?).filter(Ty::is_number).ok_or(UNKNOWN_TYPE)?
            }
            Expr::Range(range) => {
                let end = range.end.as_deref().and_then(|end| self.constant_integer(end));
                let is_short = range.start.as_deref().and_then(|start| self.constant_integer(start)).is_some()
                    && end.is_some_and(|end| end <= u128::from(MAX_TURNS));
                let ends = self.each(range.start.iter_mut().chain(&mut range.end).map(|end| &mut **end))?;
                let item = Some(ends.into_iter().fold(Ty::Inferred, Ty::join)).filter(Ty::is_number);
                let item = Box::new(item.ok_or(UNKNOWN_TYPE)?);
                if is_short { Ty::Iter(item) } else { Ty::Range(item) }
            }
            Expr::Assign(_) | Expr::Binary(_) | Expr::Unary(_) | Expr::Index(_) => self.operator(expr)?,
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr)?,
            Expr::Macro(call) => {
                let (replacement, ty) = self.macro_call(&call.mac)?;
                *expr = replacement;
                ty
            }
            Expr::Unsafe(_) => return Err("it has `unsafe` code"),
            _ => self.control(expr)?,
        })
    }

    fn control(&mut self, expr: &mut Expr) -> Result<Ty, Doubt> {
        Ok(match expr {
            // The type of a `break` is not followed.
            Expr::Block(block) if block.label.is_some() => self.block(&mut block.block).map(|_| Ty::Inferred)?,
            Expr::Block(block) => self.block(&mut block.block)?,
            Expr::Let(test) => {
                let ty = self.expr(&mut test.expr)?;
                self.bind(&mut test.pat, ty).map(|()| Ty::Bool)?
            }
            Expr::If(choice) => {
                let then =
                    self.scoped(|this| this.expr(&mut choice.cond).and_then(|_| this.block(&mut choice.then_branch)))?;
                let otherwise = self.each(choice.else_branch.as_mut().map(|(_, otherwise)| &mut **otherwise))?;
                otherwise.into_iter().fold(then, Ty::join)
            }
            Expr::Match(choice) => {
                let (matched, mut ty) = (self.expr(&mut choice.expr)?, Ty::Inferred);
                for arm in &mut choice.arms {
                    let walk = |this: &mut Self| {
                        this.bind(&mut arm.pat, matched.clone()).and_then(|()| this.expr(&mut arm.body))
                    };
                    ty = ty.join(self.scoped(walk)?);
                }
                ty
            }
            Expr::ForLoop(looping) => {
                let (item, is_long) = match self.expr(&mut looping.expr)? {
                    Ty::Range(item) => (*item, true),
                    other => (other.item().ok_or(UNKNOWN_TYPE)?, false),
                };
                self.scoped(|this| {
                    this.bind(&mut looping.pat, item).and_then(|()| this.turns(&mut looping.body, is_long))
                })?
            }
            Expr::While(looping) => {
                let ty =
                    self.scoped(|this| this.expr(&mut looping.cond).and_then(|_| this.turns(&mut looping.body, true)))?;
                // A `continue` in the condition would skip the count.
                Some(ty).filter(|_| !words(&looping.cond).contains(&"continue".into())).ok_or(UNKNOWN_CODE)?
            }
            Expr::Loop(looping) => self.turns(&mut looping.body, true)?,
            Expr::Break(jump) => {
                self.has_jumps = true;
                self.each(jump.expr.as_deref_mut()).map(|_| Ty::Inferred)?
            }
            Expr::Continue(_) => {
                self.has_jumps = true;
                Ty::Inferred
            }
            Expr::Return(jump) => {
                let value = self.each(jump.expr.as_deref_mut())?.pop().unwrap_or(Ty::UNIT);
                (self.returned, self.has_jumps) = (self.returned.clone().join(value), true);
                let result = some(jump.expr.take().unwrap_or_else(|| parse_quote!(())));
                jump.expr = Some(parse_quote!(#result));
                Ty::Inferred
            }
            Expr::Try(attempt) => {
                let Ty::Option(value) = self.expr(&mut attempt.expr)? else { return Err(UNKNOWN_TYPE) };
                let (tried, none, found) =
                    (&attempt.expr, some(quote!(::core::option::Option::None)), some(quote!(__value)));
                (*expr, self.has_jumps) = (parse_quote!((match #tried { #found => __value, _ => return #none })), true);
                *value
            }
            _ => return Err(UNKNOWN_CODE),
        })
    }

    /// Walks a loop's body, and counts its turns if there may be many.
    fn turns(&mut self, body: &mut Block, is_long: bool) -> Result<Ty, Doubt> {
        self.block(body)?;
        if is_long {
            let fail = fail();
            (*body, self.has_checks) = (parse_quote!({ if __turns == 0 { #fail } __turns -= 1; #body }), true);
        }
        Ok(Ty::Inferred)
    }

    /// Spells out one of std's macros, and walks that.
    fn macro_call(&mut self, call: &syn::Macro) -> Result<(Expr, Ty), Doubt> {
        if !self.analysis.survey.is_plain_macro(call) {
            return Err("it uses a macro");
        }
        let (name, fail) = (last_word(&call.path), fail());
        if name == "matches" {
            let parts = |input: ParseStream| {
                let (value, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard =
                    if input.parse::<Option<Token![if]>>()?.is_some() { input.parse()? } else { parse_quote!(true) };
                input.parse::<Option<Token![,]>>().map(|_| (value, pattern, guard))
            };
            let (value, pattern, guard): (_, _, Expr) = call.parse_body_with(parts).map_err(|_| UNKNOWN_CODE)?;
            let mut spelled = parse_quote!((match (#value) { #pattern if #guard => true, _ => false }));
            return self.expr(&mut spelled).map(|ty| (spelled, ty));
        }
        let arguments =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map_err(|_| UNKNOWN_CODE)?;
        let mut holds: Expr = match (name.trim_start_matches("debug_"), &Vec::from_iter(arguments)[..]) {
            ("assert", [condition, ..]) => parse_quote!((#condition)),
            ("assert_eq", [left, right, ..]) => parse_quote!(((#left) == (#right))),
            ("assert_ne", [left, right, ..]) => parse_quote!(((#left) != (#right))),
            _ => {
                self.has_checks = true;
                return Ok((parse_quote!((#fail)), Ty::Inferred));
            }
        };
        self.expr(&mut holds)?;
        self.has_checks = true;
        let is_on = if name.starts_with("debug_") { quote!(::core::cfg!(debug_assertions)) } else { quote!(true) };
        Ok((parse_quote!((if #is_on && !#holds { #fail })), Ty::UNIT))
    }
}
