//! Makes a window's reductions and quantiles into entries of the plan, where neighbouring rows share their work.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, parse_quote};

use super::edges::{Part, Rows};
use super::order::{Question, hides_its_type, question};
use super::recipe::{Recipe, meaning_in_plan};
use super::view::View;
use super::{Entry, Lowerer, nth, slot_name};
use crate::analyse::harmless::Doubt;
use crate::analyse::names::word;

/// A loop over so few rows is quicker than a table of their summaries.
const MAX_UNSHARED_ROWS: usize = 8;

const UNKNOWN_PART: &str =
    "its slice is not at fixed offsets from the window's ends; give those as constants or scalars";

/// The built-in reduction that a method of `Window` stands for.
fn shorthand(call: &ExprMethodCall) -> Option<Expr> {
    let reduction = match (call.method.to_string().as_str(), call.args.len()) {
        ("sum", 0) => quote!(Sum),
        ("product", 0) => quote!(Product),
        ("mean", 0) => quote!(Mean),
        ("min", 0) => quote!(Min),
        ("max", 0) => quote!(Max),
        ("argmin", 0) => quote!(ArgMin),
        ("argmax", 0) => quote!(ArgMax),
        ("var", 0) => quote!(Var { ddof: 1 }),
        ("std", 0) => quote!(Std { ddof: 1 }),
        ("skew", 0) => quote!(Skew),
        ("kurt", 0) => quote!(Kurt),
        ("trend", 0) => quote!(Trend),
        ("linear_mean", 0) => quote!(LinearMean),
        ("cov", 0) => quote!(Cov { ddof: 1 }),
        ("corr", 0) => quote!(Corr),
        _ => return None,
    };
    Some(parse_quote!(::rolling::reduce::#reduction))
}

fn explicit_reduction(call: &ExprMethodCall) -> Option<&Expr> {
    call.args.first().filter(|_| call.method == "reduce" && call.args.len() == 1 && call.turbofish.is_none())
}

/// The values of an entry: a closure like a recipe's, and the view that it is for.
pub fn picked(view: &View, closure: TokenStream, is_stored: bool) -> TokenStream {
    if view.is_lagged() {
        let row = view.unmapped_row(&quote!(__items));
        let is_valid = quote!(#[inline(always)] move |__args, __items| !#row.is_null());
        return quote!(::rolling::generated::lagged::<Self::Params, _, _, _, #is_stored>(#closure, #is_valid));
    }
    let sources: u32 = view.params().iter().map(|param| 1 << param).sum();
    quote!(::rolling::generated::picked::<Self::Params, _, _, #sources, #is_stored>(#closure))
}

fn fold(values: &TokenStream, reduction: TokenStream) -> TokenStream {
    quote!(::rolling::generated::fold::<Self::Params, _, _, _>(#values, #[inline(always)] move |__args| { #reduction }))
}

fn within(entry: &TokenStream, [oldest, newest]: &[Rows; 2]) -> TokenStream {
    let margins = quote!(::rolling::generated::Margins { oldest: #oldest, newest: #newest });
    quote!(::rolling::generated::within::<Self::Params, _, _>(#entry, #[inline(always)] move |__args| #margins))
}

fn passed(total: &TokenStream) -> TokenStream {
    quote!(::rolling::generated::CheckedTotal::passed(#total))
}

fn unmapped_values(view: &View) -> TokenStream {
    let row = view.unmapped_row(&quote!(__items));
    picked(view, quote!(#[inline(always)] move |__args, __items| #row), false)
}

impl Lowerer<'_> {
    /// The reduction that a call on a window makes. Windows of other values than numbers lack the shorthands, so a
    /// trait may supply one of their names.
    pub fn reduction_of(&self, view: &View, call: &ExprMethodCall) -> Option<Expr> {
        explicit_reduction(call).cloned().or(shorthand(call).filter(|_| !self.may_be_own_method(view, call)))
    }

    fn may_be_own_method(&self, view: &View, call: &ExprMethodCall) -> bool {
        self.survey.may_replace(&word(&call.method), view.is_mapped())
    }

    pub fn try_shared(&mut self, expr: &Expr) -> Option<Expr> {
        let Expr::MethodCall(call) = expr else { return None };
        let (view, window) = (self.view(&call.receiver)?, &call.receiver);
        let shared = match self.reduction_of(&view, call) {
            Some(_) if matches!(view.edges().part(), Some(Part::Stretch(rows)) if rows.literal().is_some_and(|rows| rows <= MAX_UNSHARED_ROWS)) =>
            {
                return None;
            }
            Some(reduction) => self.shared_reduction(&view, call, reduction),
            None if let Some(question) = question(call).filter(|_| !self.may_be_own_method(&view, call)) => {
                self.shared_ranking(&view, call, question)
            }
            None if call.method == "count" && call.args.is_empty() && !view.is_sliced() => {
                let count = self.count(&view);
                // A window that is not named here need not be kept across an earlier pause of the statement.
                let is_needed = !matches!(view, View::Param(_)) || !self.covers_all(&view);
                Ok(if is_needed { quote!(match (#window,) { (__window,) => #count }) } else { count })
            }
            None => return None,
        };
        shared.inspect_err(|doubt| self.note(expr.span(), doubt)).ok().map(|shared| parse_quote!((#shared)))
    }

    fn shared_reduction(&mut self, view: &View, call: &ExprMethodCall, reduction: Expr) -> Result<TokenStream, Doubt> {
        let part = view.edges().part().ok_or(UNKNOWN_PART)?;
        let (mut recipe, is_explicit) = (self.recipe(view)?, !call.args.is_empty());
        // The span places an overflow at the user's call.
        let finish = quote_spanned!(call.method.span()=> ::rolling::generated::Total::finish);
        if !is_explicit && !view.is_mapped() && !view.is_sliced() && !self.has_margins {
            let total = self.entry_up_front(fold(&unmapped_values(view), quote!(#reduction)));
            return Ok(quote!(#finish(#total)));
        }
        let around = |name: &Ident| meaning_in_plan(&self.scope, &self.elements, name);
        let has_checks = is_explicit && self.analysis.reduction(&reduction, &around)?;
        let mut made = if is_explicit { quote!(__reduction.value(#reduction)) } else { quote!(#reduction) };
        if has_checks || recipe.is_checked {
            let wrapper = if has_checks { quote!(Checked) } else { quote!(Unchecked) };
            (recipe, made) = (recipe.checked(), quote!(::rolling::generated::#wrapper(#made)));
        }
        let scalars = self.scalars();
        let entry = fold(&self.values(view, &recipe), quote!(#scalars #made));
        let entry = match &part {
            Part::Inside(margins) if self.has_margins => within(&entry, margins),
            Part::Inside(_) => entry,
            Part::Stretch(rows) => {
                quote!(::rolling::generated::stretches::<Self::Params, _, _>(#entry, #[inline(always)] move |__args| #rows))
            }
        };
        let key = self.key(view).filter(|_| !is_explicit).map(|name| format!("{name} {}", call.method));
        let (entry, total) = self.entry_in_place(key, entry);
        let tie =
            is_explicit.then(|| quote!(let __reduction = ::rolling::generated::Inferred::NEW; __reduction.value(__0);));
        let (some, summary, window) = (quote!(::core::option::Option::Some), quote!(__total), quote!(__window));
        let (total, answer) = match part {
            Part::Inside(_) if self.has_margins => {
                (quote!(#some(#total.0)), quote_spanned!(call.method.span()=> #total.1.complete(#summary, #window)))
            }
            Part::Inside(_) => (quote!(#some(#total)), quote!(#finish(__total))),
            Part::Stretch(_) => (quote!(#total.total(__window)), quote!(#finish(__total))),
        };
        self.progress.asks_for_margins |= view.is_sliced() && matches!(part, Part::Inside(_));
        let verdict = recipe.is_checked.then(|| quote!(.and_then(::rolling::generated::CheckedTotal::passed)));
        Ok(self.in_place(call, quote!(#tie #entry), Some(quote!(#total #verdict)), answer))
    }

    fn shared_ranking(&mut self, view: &View, call: &ExprMethodCall, asked: Question) -> Result<TokenStream, Doubt> {
        let Some(Part::Inside(margins)) = view.edges().part() else {
            return Err(
                "only a slice that leaves out a fixed number of rows at each end shares a sort; use a shorter window",
            );
        };
        let (recipe, method, key) = (self.recipe(view)?, &call.method, self.key(view));
        let is_view = method == "sorted";
        if is_view && view.is_sliced() {
            return Err("it sorts a slice; `nth_smallest` can share that");
        }
        if recipe.is_checked && (self.has_margins || view.is_sliced()) {
            return Err(
                "it sorts a map that may panic, in a function that has slices or pairs; use wrapping arithmetic",
            );
        }
        self.progress.asks_for_margins |= view.is_sliced();
        if is_view && recipe.is_checked {
            return Err("it sorts a map that may panic; `nth_smallest` can share that");
        }
        if is_view && !hides_its_type(call, &self.function.item.block, self.survey) {
            return Err("this sorted view is handed on, or has its type written; call its methods here instead");
        }
        // A function that sorts for a selection answers ranks from the same entry.
        let selects = asked == Question::Selection || self.has_call(|call| question(call) == Some(Question::Selection));
        let maker = match asked {
            Question::Distinct => quote!(repeats::<Self::Params, _>),
            _ => quote!(ranking::<Self::Params, _, #selects>),
        };
        let ranking = |values: &TokenStream| {
            let entry = quote!(::rolling::generated::#maker(#values));
            if view.is_sliced() { within(&entry, &margins) } else { entry }
        };
        let (mut entries, mut verdict) = (TokenStream::new(), quote!(::core::option::Option::Some(())));
        let mut total = if !view.is_mapped() && !view.is_sliced() {
            self.entry_up_front(ranking(&unmapped_values(view)))
        } else {
            let mut closure = self.recipe_closure(&recipe, &quote!(__values));
            if recipe.is_checked {
                // Counting the values tells whether any in the window failed. Those are ranked as zeros.
                let counting = quote!(::rolling::generated::Unchecked(::rolling::reduce::Count));
                let key = key.as_ref().map(|name| format!("{name} count"));
                let (entry, count) = self.entry_in_place(key, fold(&self.values(view, &recipe), counting));
                (entries, verdict) = (entry, passed(&count));
                closure = quote!(#[inline(always)] move |__args, __items| #closure(__args, __items).map(::core::option::Option::unwrap_or_default));
            }
            let key = key.map(|name| format!("{name} {maker}"));
            let (entry, total) = self.entry_in_place(key, ranking(&picked(view, closure, view.is_mapped())));
            entries.extend(entry);
            total
        };
        if view.is_sliced() {
            (verdict, total) = (quote!(#total.1.is_exactly(__window).then_some(())), quote!(#total.0));
        }
        let (count, mut call) = (self.count(view), call.clone());
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        let argument =
            if method == "rank" { Some(quote!(__window.last())) } else { call.args.first().map(|_| quote!(__0)) };
        let answer = match asked {
            Question::Distinct => quote!(::rolling::generated::Distinct::count(#total, #count)),
            _ => quote!(::rolling::generated::InOrder::new(#total, #count).#method(#argument)),
        };
        Ok(self.in_place(&call, entries, (!is_view).then_some(verdict), answer))
    }

    /// Evaluates the call's window and argument as written, and then declares `entries`, whose types are tied to theirs.
    /// The result is `answer`, unless there is a `verdict` that gives no `__total`. The call is then made as written.
    fn in_place(
        &self,
        call: &ExprMethodCall,
        entries: TokenStream,
        verdict: Option<TokenStream>,
        answer: TokenStream,
    ) -> TokenStream {
        let (window, method, argument) = (&call.receiver, &call.method, call.args.first());
        let name = argument.map(|_| quote!(__0));
        let result = match verdict {
            None => answer,
            Some(verdict) => quote!(match #verdict {
                ::core::option::Option::None => __window.#method(#name),
                ::core::option::Option::Some(__total) => #answer,
            }),
        };
        quote!(match (#window, #argument) {
            (__window, #name) => {
                let __values = ::rolling::generated::Inferred::NEW;
                __values.window(__window);
                #entries
                #result
            }
        })
    }

    fn values(&self, view: &View, recipe: &Recipe) -> TokenStream {
        picked(view, self.recipe_closure(recipe, &quote!(__values)), view.is_mapped())
    }

    /// Two uses of one variable have the same values and type. Two closures that look alike may not.
    fn key(&self, view: &View) -> Option<String> {
        match (view, view.edges().part()?) {
            (View::Named(_, _, Some(recipe)), _) => Some(recipe.key()),
            _ if view.is_mapped() => None,
            (_, Part::Inside([oldest, newest])) => {
                Some(format!("{} {}", unmapped_values(view), quote!(#oldest..#newest)))
            }
            (_, Part::Stretch(rows)) => Some(format!("{} {}", unmapped_values(view), quote!(#rows))),
        }
    }

    /// The number of values in `__window`, which is this view.
    fn count(&mut self, view: &View) -> TokenStream {
        if self.covers_all(view) && !view.is_sliced() {
            return quote!(__observations);
        }
        // Beside a loop, counting bits costs nothing. Beside reductions alone, it is all that grows with the window.
        if self.has_margins
            || view.is_sliced()
            || !self.has_call(|call| {
                question(call).is_some() || shorthand(call).is_some() || explicit_reduction(call).is_some()
            })
        {
            return quote!(__window.count());
        }
        let total = self.entry_up_front(fold(&unmapped_values(view), quote!(::rolling::reduce::Count)));
        quote!(#total.finish().unwrap_or(0))
    }

    /// Whether the function has such a call, on a window or on anything else.
    fn has_call(&self, test: fn(&ExprMethodCall) -> bool) -> bool {
        let mut calls = Calls { test, found: false };
        calls.visit_block(&self.function.item.block);
        calls.found
    }

    /// The place of an entry in the plan, and whether it has just been added.
    fn add_entry(&mut self, entry: Entry) -> (usize, bool) {
        let plan = &mut self.progress.plan;
        let known = plan.iter().position(|known| known.key.is_some() && known.key == entry.key);
        plan.extend(known.is_none().then_some(entry));
        (known.unwrap_or(plan.len() - 1), known.is_none())
    }

    /// Adds an entry that has none of the user's code, and gives the row's total for it.
    fn entry_up_front(&mut self, entry: TokenStream) -> TokenStream {
        nth(quote!(__totals), self.add_entry(Entry { key: Some(entry.to_string()), up_front: Some(entry) }).0)
    }

    /// Adds an entry, unless there is one with the same key. It gives the statement that declares it, and the total.
    pub fn entry_in_place(&mut self, key: Option<String>, entry: TokenStream) -> (TokenStream, TokenStream) {
        let (index, is_new) = self.add_entry(Entry { key, up_front: None });
        let slot = slot_name(index);
        (if is_new { quote!(#slot.value(#entry);) } else { quote!() }, nth(quote!(__totals), index))
    }
}

/// Finds a call that passes a test.
struct Calls {
    test: fn(&ExprMethodCall) -> bool,
    found: bool,
}

impl Visit<'_> for Calls {
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        self.found |= (self.test)(call);
        visit::visit_expr_method_call(self, call);
    }
}
