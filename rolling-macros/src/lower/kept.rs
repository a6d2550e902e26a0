//! Moves the costly parts of a loop's body that depend on its value alone out into the plan, where they are computed
//! once for each row instead of once for each window.

use std::collections::BTreeMap;

use quote::{ToTokens, quote};
use rolling_core::engine::ParamKind;
use syn::{BinOp, Expr, Ident, Lit, UnOp, parse_quote};

use super::Lowerer;
use super::scope::{Binding, bare};
use super::view::View;

/// The methods of `Float` that take much longer than reading a table.
const COSTLY: &[&str] = &[
    "sqrt", "cbrt", "hypot", "powf", "exp", "exp2", "exp_m1", "ln", "ln_1p", "log", "log2", "log10", "sin", "cos",
    "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "gamma",
    "ln_gamma",
];

/// Those that may stand between them.
const CHEAP: &[&str] = &["abs", "min", "max", "recip", "mul_add"];

/// What a piece of arithmetic is made of.
#[derive(Default)]
struct Survey {
    /// The names that stand for a window's value, and that window's parameter.
    values: BTreeMap<Ident, usize>,
    step: Option<Ident>,
    is_costly: bool,
}

/// Whether this code defines a trait, whose methods could have those names and do anything.
pub fn may_define_methods(code: &impl ToTokens) -> bool {
    let text = code.to_token_stream().to_string();
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == "trait")
}

impl Lowerer<'_> {
    pub fn try_kept(&mut self, expr: &Expr) -> Option<Expr> {
        let mut survey = Survey::default();
        if !self.is_arithmetic(expr, &mut survey) || !survey.is_costly || self.has_own_methods {
            return None;
        }
        let windows = survey.values.values().map(|&param| View::Param(param));
        let windows = windows.reduce(|left, right| View::Zip(left.into(), right.into()))?;
        let names = survey.values.keys().map(ToTokens::to_token_stream).reduce(|left, right| quote!((#left, #right)));
        let values = self.values(&View::Map(windows.into(), parse_quote!(|#names| #expr)));
        let known = self.progress.plan.len();
        let (table, step) = (self.entry(quote!(::rolling::engine::kept::<Self::Params, _>(#values))), survey.step);
        self.progress.kept += self.progress.plan.len() - known;
        Some(parse_quote!(#table.at(#step)))
    }

    /// Whether `expr` is arithmetic on one step's values, scalars and literals. If it also has a costly method, it is
    /// all in floats, and so cannot panic.
    fn is_arithmetic(&self, expr: &Expr, survey: &mut Survey) -> bool {
        match bare(expr) {
            Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)) && self.is_arithmetic(&unary.expr, survey),
            Expr::Binary(binary) => {
                matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_))
                    && self.is_arithmetic(&binary.left, survey)
                    && self.is_arithmetic(&binary.right, survey)
            }
            Expr::Cast(cast) => {
                matches!(cast.ty.to_token_stream().to_string().as_str(), "f32" | "f64")
                    && self.is_operand(&cast.expr, survey)
            }
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "to_f64" => call.args.is_empty() && self.is_operand(&call.receiver, survey),
                "powi" => {
                    self.is_arithmetic(&call.receiver, survey)
                        && call.args.iter().all(|power| self.is_operand(power, survey))
                }
                name => {
                    survey.is_costly |= COSTLY.contains(&name);
                    (COSTLY.contains(&name) || CHEAP.contains(&name))
                        && call.args.iter().chain([&*call.receiver]).all(|part| self.is_arithmetic(part, survey))
                }
            },
            operand => self.is_operand(operand, survey),
        }
    }

    fn is_operand(&self, expr: &Expr, survey: &mut Survey) -> bool {
        match (bare(expr), self.scope.of(expr)) {
            (Expr::Lit(literal), _) => matches!(literal.lit, Lit::Float(_) | Lit::Int(_)),
            (_, Some(Binding::Param(_, ParamKind::Scalar))) => true,
            // A pattern in capitals may have been a constant.
            (Expr::Path(name), Some(Binding::Value(step, param)))
                if !quote!(#name).to_string().starts_with(char::is_uppercase) =>
            {
                survey.values.insert(name.path.segments[0].ident.clone(), *param);
                survey.step.get_or_insert_with(|| step.clone()) == step
            }
            _ => false,
        }
    }
}
