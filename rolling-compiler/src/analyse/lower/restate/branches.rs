//! Restates a call that runs its closure at most once, such as `cond.then(|| ..)`, as a `match`. A loop can pause in an
//! arm, as it cannot in a closure.

use quote::quote;
use rolling_kernels::ParamKind;
use syn::{BinOp, Expr, ExprBinary, ExprMethodCall, ReturnType, parse_quote};

use super::as_expression;
use crate::analyse::lower::Lowerer;
use crate::analyse::lower::chain::check_parts;
use crate::analyse::lower::scope::Binding;
use crate::analyse::names::word;
use crate::parse::bare;

/// A type that holds a value or nothing.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Masked,
    Option,
}

/// The methods of `Window` that give a `Masked`, and those of `Iterator` that give an `Option`.
const GIVE_MASKED: &str = "at first last current sum product mean min max argmin argmax var std skew kurt cov corr \
    trend linear_mean median quantile median_deviation nth_smallest rank reduce";
const GIVE_OPTION: &str =
    "next next_back nth last min max min_by max_by min_by_key max_by_key reduce find find_map position rposition";

impl Lowerer<'_> {
    pub(super) fn closure_as_branch(&self, call: &ExprMethodCall) -> Option<Expr> {
        let function = call.args.last()?;
        let Expr::Closure(closure) = bare(function) else { return None };
        let (method, receiver) = (word(&call.method), &call.receiver);
        let is_plain = call.turbofish.is_none()
            && closure.asyncness.is_none()
            && closure.lifetimes.is_none()
            && self.no_pauses.is_none()
            && !self.survey.has_destructors
            && !self.survey.may_replace(&method, false)
            && check_parts(self, function).is_ok();
        if !is_plain || !self.mentions_window(&closure.body) {
            return None;
        }
        let mut body = as_expression((*closure.body).clone(), method == "and_then", self.survey)?;
        if let ReturnType::Type(_, output) = &closure.output {
            body = parse_quote!(({ let __result: #output = #body; __result }));
        }
        let inputs = closure.inputs.iter();
        let body = quote!({ #(let #inputs = __value;)* #body });
        let (some, none) = (quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
        let masked = quote!(::rolling::Masked);
        let (tested, taken, otherwise) = match (self.holder(receiver), method.as_str(), call.args.len()) {
            (None, "then", 1) if !self.survey.may_have_method("then") => {
                (quote!(#receiver.then_some(())), quote!(#some(#body)), none.clone())
            }
            (Some(Holder::Masked), "map", 1) => {
                (quote!(#receiver.get()), quote!(#masked::new(#body)), quote!(#masked::null()))
            }
            (Some(Holder::Option), "map", 1) => (quote!(#receiver), quote!(#some(#body)), none.clone()),
            (Some(Holder::Option), "and_then", 1) => (quote!(#receiver), body, none.clone()),
            (Some(Holder::Option), "is_some_and", 1) => (quote!(#receiver), body, quote!(false)),
            (Some(Holder::Option), "unwrap_or_else", 1) => (quote!(#receiver), quote!(__value), body),
            (Some(Holder::Option), "map_or", 2) => {
                let default = &call.args[0];
                return Some(parse_quote!((match (#receiver, #default) {
                    (#none, __default) => __default,
                    (#some(__value), _) => #body,
                })));
            }
            _ => return None,
        };
        Some(parse_quote!((match (#tested) { #some(__value) => #taken, #none => #otherwise })))
    }

    /// What a name means, if its value is known to be a `Masked` or an `Option`.
    pub fn binding_for_holder(&self, value: &Expr) -> Option<Binding> {
        Some(match self.holder(value)? {
            Holder::Masked => Binding::Masked(Binding::Other.into()),
            Holder::Option => Binding::Optional(Binding::Other.into()),
        })
    }

    fn holder(&self, expr: &Expr) -> Option<Holder> {
        match (self.scope.of(expr), bare(expr)) {
            (Some(Binding::Masked(_) | Binding::Param(_, ParamKind::Current)), _) => Some(Holder::Masked),
            (Some(Binding::Optional(_)), _) => Some(Holder::Option),
            (_, Expr::Binary(ExprBinary { left, op, .. })) if !self.survey.may_overload_arithmetic() => {
                let is_arithmetic = matches!(op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_));
                self.holder(left).filter(|_| is_arithmetic)
            }
            (_, Expr::MethodCall(call)) if !self.survey.may_replace(&word(&call.method), true) => {
                let is_among = |methods: &str| methods.split(' ').any(|method| call.method == method);
                if self.view(&call.receiver).is_some() {
                    return is_among(GIVE_MASKED).then_some(Holder::Masked);
                }
                match self.holder(&call.receiver) {
                    Some(Holder::Masked) if is_among("get") => Some(Holder::Option),
                    Some(Holder::Masked) => is_among("map zip cast").then_some(Holder::Masked),
                    Some(Holder::Option) => is_among("map zip and_then filter or").then_some(Holder::Option),
                    None => (is_among(GIVE_OPTION) && self.is_known_chain(&call.receiver)).then_some(Holder::Option),
                }
            }
            _ => None,
        }
    }
}
