//! Tells what a call asks of a window's sorted values, and whether a `sorted()` view may come from the plan.
//!
//! The plan's view has the methods of the one as written, but another type. So it is used only where nothing can see
//! that type: the view, and any iterator over it, must be used up by methods that are known here, or by a `for` loop.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprMethodCall, Pat};

use crate::analyse::names::{Survey, word, words};
use crate::parse::bare;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// How many values come before some value.
    Rank,
    /// Which value is at some place in the order.
    Selection,
    Distinct,
}

pub fn question(call: &ExprMethodCall) -> Option<Question> {
    match (call.method.to_string().as_str(), call.args.len()) {
        ("rank", 0) | ("rank_of" | "count_below" | "count_equal", 1) => Some(Question::Rank),
        ("median" | "median_deviation" | "sorted", 0) | ("quantile" | "nth_smallest", 1) => Some(Question::Selection),
        ("distinct", 0) => Some(Question::Distinct),
        _ => None,
    }
}

/// Methods of a view or of its iterator whose result has that type in its own.
const ADAPTORS: &str = "iter into_iter rev skip take step_by map filter filter_map take_while skip_while map_while \
    enumerate zip chain scan inspect";

/// Those whose result does not.
const CONSUMERS: &str = "len is_empty at sum product count last nth nth_back next next_back min max min_by max_by \
    min_by_key max_by_key reduce fold try_fold for_each any all find find_map position collect";

/// Whether nothing in `body` depends on the type of the view that `call` makes. Calls that are spelt alike, and
/// variables that have the same name, are judged together.
pub fn hides_its_type(call: &ExprMethodCall, body: &Block, survey: &Survey) -> bool {
    let call = call.to_token_stream().to_string();
    let mut uses = Uses { survey, call, names: Vec::new(), is_found: false, is_seen: false };
    uses.visit_block(body);
    uses.is_found && !uses.is_seen
}

struct Uses<'a> {
    survey: &'a Survey,
    call: String,
    /// The variables that have been given the view, or an iterator over it.
    names: Vec<String>,
    /// Whether the call has been met. If it never is, it is in code that an earlier rewriting made.
    is_found: bool,
    /// Whether the type may matter somewhere.
    is_seen: bool,
}

impl Uses<'_> {
    fn is_among(&self, methods: &str, call: &ExprMethodCall) -> bool {
        let method = word(&call.method);
        methods.split(' ').any(|known| known == method) && !self.survey.may_replace(&method, true)
    }

    /// Visits an expression that may be the view or an iterator over it, and tells whether it is.
    fn visit_allowing_view(&mut self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(path) => path.path.get_ident().is_some_and(|name| self.names.contains(&word(name))),
            Expr::MethodCall(call) if call.method == "sorted" && call.to_token_stream().to_string() == self.call => {
                self.is_found = true;
                true
            }
            Expr::MethodCall(call) => {
                let is_on_view = self.visit_allowing_view(&call.receiver);
                let is_adapted = is_on_view && self.is_among(ADAPTORS, call);
                self.is_seen |= is_on_view && !is_adapted && !self.is_among(CONSUMERS, call);
                for argument in &call.args {
                    // An adaptor such as `zip` takes any iterator, and its result is followed in turn.
                    self.is_seen |= self.visit_allowing_view(argument) && !is_adapted;
                }
                is_adapted
            }
            Expr::ForLoop(looping) => {
                self.visit_allowing_view(&looping.expr);
                self.visit_block(&looping.body);
                false
            }
            other => {
                visit::visit_expr(self, other);
                false
            }
        }
    }

    fn visit_binding(&mut self, pattern: &Pat, value: &Expr) {
        match (pattern, value) {
            (Pat::Ident(name), _) if name.by_ref.is_none() && name.subpat.is_none() => {
                if self.visit_allowing_view(value) {
                    self.names.push(word(&name.ident));
                }
            }
            (Pat::Tuple(names), Expr::Tuple(values))
                if !super::scope::has_rest(names) && names.elems.len() == values.elems.len() =>
            {
                names.elems.iter().zip(&values.elems).for_each(|(name, value)| self.visit_binding(name, value));
            }
            _ => self.visit_expr(value),
        }
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.is_seen |= self.visit_allowing_view(expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init {
            self.visit_binding(&local.pat, &init.expr);
            init.diverge.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        match arguments {
            Ok(arguments) if self.survey.is_plain_macro(call) => arguments.iter().for_each(|one| self.visit_expr(one)),
            _ => self.is_seen |= words(&call.tokens).iter().any(|word| self.names.contains(word)),
        }
    }
}
