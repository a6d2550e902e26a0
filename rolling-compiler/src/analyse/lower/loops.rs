//! Writes a [`Chain`] as a loop that awaits its values. Each closure goes to std's own method, on an iterator of one
//! item, so that it is typed and called exactly as it was.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use rolling_kernels::{left, walking};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, Pat};

use super::Lowerer;
use super::chain::{Adaptor, Chain, Consumer, Source, borrows};
use super::missed::IN_CLOSURE;
use super::scope::Binding;
use crate::parse::bare;

/// The parts of one loop, in the order in which they run.
struct Loop<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    /// The user's expressions that are evaluated once, each with the variable that then holds it.
    arguments: Vec<(Ident, TokenStream)>,
    /// Declares the state.
    setup: Vec<TokenStream>,
    /// Ends the walk before the next value is looked at.
    guards: Vec<TokenStream>,
    /// Runs if the walk gets to the end of its rows.
    ending: Vec<TokenStream>,
    /// Turns `__item` into the next adaptor's.
    body: Vec<TokenStream>,
    step: Ident,
    /// What is known of `__item`.
    item: Binding,
}

/// The rows that a loop covers.
enum Rows {
    Window(TokenStream),
    /// The function's window, and a start and an end in it, and the margins around those.
    Indices(TokenStream),
}

impl Lowerer<'_> {
    /// `None` if the loop's body has a loop of its own, which gains more from lockstep.
    pub fn emit(&mut self, chain: Chain, original: &Expr) -> Option<Expr> {
        let Chain { source, reversed, adaptors, consumer } = chain;
        let step = format_ident!("__step_{}", self.scope.mark());
        let (arguments, setup, guards, ending, body) = Default::default();
        let mut parts = Loop { lowerer: self, arguments, setup, guards, ending, body, step, item: Binding::Other };
        let mut in_position = !matches!(source, Source::Valid(_));
        let is_mapped = matches!(&source, Source::Rows(view) if view.is_mapped());
        let mut rows = parts.source(source);
        let mut adaptors = adaptors.into_iter().peekable();
        if let Rows::Window(place) = &mut rows
            && let Some(Adaptor::ZipSlice(slice)) =
                adaptors.next_if(|first| !is_mapped && matches!(first, Adaptor::ZipSlice(_)))
        {
            *place = parts.zip_within(place, &slice, reversed);
        }
        for adaptor in adaptors {
            let keeps_positions = adaptor.keeps_positions();
            let item = adaptor.item(parts.item.clone(), &parts.step);
            parts.adaptor(adaptor, in_position);
            in_position &= keeps_positions;
            parts.item = item;
        }
        let (mut label, mut attributes, mut stepwise) = (None, Vec::new(), None);
        let result = match consumer {
            Consumer::Loop(mut looping) => {
                let mark = parts.bind_item(&looping.pat);
                let nested = parts
                    .lowerer
                    .lowers(|lowerer| lowerer.for_each_row(true, |it| it.visit_block_mut(&mut looping.body)));
                parts.lowerer.scope.close(mark);
                if nested {
                    return None;
                }
                let (pattern, body) = (&looping.pat, &looping.body);
                parts.body.push(quote!(let #pattern = __item; #body;));
                (label, attributes) = (looping.label, looping.attrs);
                quote!()
            }
            Consumer::Reduce(reduction) => {
                let reduction = parts.evaluated(reduction);
                parts.accumulate(
                    quote!(::rolling::generated::RowByRow::new(#reduction)),
                    |total| quote!(#total.with(__item)),
                    quote!(.finish()),
                )
            }
            Consumer::Call(call) => {
                if call.method == "sum" || call.method == "product" {
                    stepwise = Some(call.turbofish.as_ref().map_or(quote!(_), |types| types.args[0].to_token_stream()));
                }
                parts.consume(call)
            }
        };

        let Loop { arguments, setup, guards, ending, body, step, .. } = parts;
        let ending = (!ending.is_empty()).then(|| quote!(#(#guards)* #(#ending)*));
        let (walking, left) = (walking(self.progress.loops.len()), left(self.progress.loops.len()));
        self.progress.loops.push(reversed);
        let (refresh, neighbours) = (self.refresh(), self.read_neighbours(&step));
        let enter = match rows {
            Rows::Window(place) => quote!(enter(#place)),
            Rows::Indices(range) => quote!(enter_indices(#range)),
        };
        let mut lowered = quote!({
            #(#setup)*
            __turn.#enter;
            #label loop {
                __turn = __turn.pause::<#walking>().await;
                let ::core::option::Option::Some(#step) = __turn.step() else { #ending break };
                #(#guards)*
                #(#refresh)*
                #neighbours
                #(#body)*
            }
            __turn = __turn.pause::<#left>().await;
            #result
        });
        if !arguments.is_empty() {
            // Unlike a `let`, a `match` keeps the arguments' temporaries to the end of the statement, as the chain did.
            let (names, values): (Vec<_>, Vec<_>) = arguments.iter().cloned().unzip();
            lowered = quote!(match (#(#values,)*) { (#(mut #names,)*) => #lowered });
        }
        if let Expr::MethodCall(call) = original
            && let Some(check) = check_of_method(call, arguments.is_empty())
        {
            lowered = quote!(if false { #check } else { #lowered });
        }
        if let Some(total) = stepwise {
            lowered = quote!(match ::rolling::generated::Stepwise::<#total, _>::new() {
                ::core::option::Option::Some(__stepwise) => #lowered,
                ::core::option::Option::None => #original,
            });
        }
        let is_statement = matches!(original, Expr::ForLoop(_));
        syn::parse2(if is_statement { quote!(#(#attributes)* #lowered) } else { quote!((#lowered)) }).ok()
    }
}

impl Loop<'_, '_> {
    /// Declares a variable before the loop.
    fn state(&mut self, value: impl ToTokens) -> Ident {
        let name = format_ident!("__state_{}", self.setup.len());
        self.setup.push(quote!(let mut #name = #value;));
        name
    }

    /// Evaluates an argument before the loop, and passes it through `conversion`.
    fn converted(&mut self, mut argument: Expr, conversion: TokenStream) -> Ident {
        self.lowerer.visit_expr_mut(&mut argument);
        let name = format_ident!("__argument_{}", self.arguments.len());
        self.arguments.push((name.clone(), quote!(#conversion(#argument))));
        name
    }

    fn evaluated(&mut self, argument: Expr) -> Ident {
        self.converted(argument, quote!())
    }

    fn count(&mut self, argument: Expr) -> Ident {
        self.converted(argument, quote!(::core::convert::identity::<usize>))
    }

    fn bind_item(&mut self, pattern: &Pat) -> usize {
        let mark = self.lowerer.scope.mark();
        self.lowerer.scope.bind_as(pattern, self.item.clone());
        mark
    }

    /// A function argument, to be passed at each step. `item` is the input that takes the item, if any, and
    /// what is known of that.
    ///
    /// A closure is written out at each step: one made before the loop would point into the future, and so keep it
    /// out of registers.
    fn function(&mut self, function: Expr, item: Option<(usize, Binding)>) -> TokenStream {
        let Expr::Closure(mut closure) = bare(&function).clone() else {
            let function = self.evaluated(function);
            return quote!(&mut #function);
        };
        // `Chain` has refused closures whose own copies could change, so borrowing means the same as moving.
        closure.capture = None;
        let mark = self.lowerer.scope.mark();
        for (index, input) in closure.inputs.iter().enumerate() {
            let known = item.clone().filter(|(input, _)| *input == index);
            self.lowerer.scope.bind_as(input, known.map_or(Binding::Other, |(_, item)| item));
        }
        self.lowerer.without_pauses(IN_CLOSURE, |lowerer| {
            lowerer.for_each_row(true, |it| it.visit_expr_mut(&mut closure.body))
        });
        self.lowerer.scope.close(mark);
        closure.into_token_stream()
    }

    fn source(&mut self, source: Source) -> Rows {
        let step = self.step.clone();
        let (mut view, only_valid) = match source {
            Source::Rows(view) => (view, false),
            Source::Valid(view) => (view, true),
            Source::Indices(indices) => {
                self.item = Binding::RowIndex(indices.cursor(step.clone()));
                let super::indices::Indices { start, end, shift, margins: [before, after] } = *indices;
                let (start, end) = (self.count(start), self.count(end));
                let window = super::view::View::Param(self.lowerer.windows().next().unwrap_or_default()).place();
                self.body.push(quote!(let __item = #step.offset + #shift;));
                return Rows::Indices(quote!(#window, #start..#end, [#before, #after]));
            }
        };
        let place = if view.is_sliced() {
            self.evaluated(view.place()).into_token_stream()
        } else {
            view.place().into_token_stream()
        };
        for map in view.maps_mut() {
            *map = Expr::Verbatim(self.function(map.clone(), None));
        }
        self.lowerer.read_named_maps(&mut view, &step);
        let (row, value) = (self.lowerer.row_at(&view, &step), view.value_at(&step));
        self.item = if only_valid { value } else { Binding::Masked(value.into()) };
        self.body.push(if only_valid {
            some_or(quote!(#row.get()), quote!(continue))
        } else {
            quote!(let __item = #row;)
        });
        Rows::Window(place)
    }

    /// Zips with a slice, and gives the rows of `place` that it has items for. A loop that covers only those has no
    /// exit, so all rows stay in step. Nothing before it may have an effect, since std looks at one more row.
    fn zip_within(&mut self, place: &TokenStream, slice: &Expr, reversed: bool) -> TokenStream {
        let (step, items) = (&self.step, quote!(::core::iter::IntoIterator::into_iter(#slice)));
        self.body.push(quote!(let __item = (__item, ::core::iter::Iterator::nth(&mut #items, #step.index).unwrap());));
        self.item = Binding::Pair([self.item.clone(), Binding::Other].into());
        let rows = if reversed { quote!(__rows.len() - __count..) } else { quote!(..__count) };
        quote!({
            let __rows = #place;
            let __count = ::core::cmp::min(__rows.len(), ::core::iter::ExactSizeIterator::len(&#items));
            __rows.slice(#rows)
        })
    }

    /// `call`, on an iterator of the one item.
    fn on_item(&mut self, call: &ExprMethodCall, receiver: TokenStream) -> TokenStream {
        let (method, turbofish) = (&call.method, &call.turbofish);
        let by_value = [
            "map",
            "filter_map",
            "map_while",
            "for_each",
            "any",
            "all",
            "find_map",
            "position",
            "rposition",
            "try_for_each",
        ];
        let is_lent = ["filter", "take_while", "inspect", "find"].iter().any(|name| method == name);
        let item = if is_lent { Binding::Reference(self.item.clone().into()) } else { self.item.clone() };
        let item = (is_lent || by_value.iter().any(|name| method == name)).then_some((0, item));
        let receiver = if borrows(call) { quote!(&mut #receiver) } else { receiver };
        let function = call.args.first().map(|function| self.function(function.clone(), item));
        quote!(::core::iter::Iterator::#method #turbofish(#receiver, #function))
    }

    fn adaptor(&mut self, adaptor: Adaptor, in_position: bool) {
        let step = self.step.clone();
        let statement = match adaptor {
            Adaptor::Transform(call) | Adaptor::Sift(call) => {
                let item = self.on_item(&call, once());
                some_or(next(item), quote!(continue))
            }
            Adaptor::Cut(call) => {
                let item = self.on_item(&call, once());
                some_or(next(item), quote!(break))
            }
            Adaptor::Enumerate if in_position => quote!(let __item = (#step.index, __item);),
            Adaptor::Enumerate => {
                let index = self.state(quote!(::rolling::generated::Counter::ZERO));
                quote!(let __item = (#index.get(), __item); #index = #index.next();)
            }
            Adaptor::Skip(count) => {
                let left = self.count(count);
                quote!(if #left > 0 { #left -= 1; continue; })
            }
            Adaptor::Take(count) => {
                let left = self.count(count);
                self.guards.push(quote!(if #left == 0 { break; }));
                quote!(#left -= 1;)
            }
            Adaptor::StepBy(stride) => {
                let (stride, wait) = (self.count(stride), self.state(quote!(0usize)));
                self.setup.push(quote!(::core::assert!(#stride != 0);));
                quote!(if #wait > 0 { #wait -= 1; continue; } #wait = #stride - 1;)
            }
            Adaptor::SkipWhile(test) => {
                let (test, skipping, once) = (self.function(test, None), self.state(quote!(true)), once());
                let kept = next(quote!(::core::iter::Iterator::skip_while(#once, #test)));
                let item = some_or(
                    quote!(if #skipping { #kept } else { ::core::option::Option::Some(__item) }),
                    quote!(continue),
                );
                quote!(#item #skipping = false;)
            }
            Adaptor::Scan(initial, function) => {
                let (state, function) = (self.evaluated(initial), self.function(function, None));
                some_or(quote!(::rolling::generated::scan(&mut #state, __item, #function)), quote!(break))
            }
            Adaptor::ZipRows(view) => {
                let row = self.lowerer.row_at(&view, &step);
                quote!(let __item = (__item, #row);)
            }
            Adaptor::ZipSlice(slice) => zipped(
                quote!(::core::iter::Iterator::nth(&mut ::core::iter::IntoIterator::into_iter(#slice), #step.index)),
            ),
            Adaptor::Zip(other) => {
                let other = self.converted(other, quote!(::core::iter::IntoIterator::into_iter));
                zipped(next(other))
            }
            Adaptor::ZipEndless(range) => {
                let next = next(self.evaluated(range));
                self.ending.push(quote!(#next;));
                zipped(next)
            }
            Adaptor::Swap => quote!(let __item = (__item.1, __item.0);),
        };
        self.body.push(statement);
    }

    /// Keeps a total that each item updates, and gives the result.
    fn accumulate(
        &mut self,
        initial: TokenStream,
        update: impl FnOnce(&Ident) -> TokenStream,
        finish: TokenStream,
    ) -> TokenStream {
        let total = self.state(initial);
        let update = update(&total);
        self.body.push(quote!(#total = #update;));
        quote!(#total #finish)
    }

    /// Keeps a result that the first item to give `found` replaces.
    fn search(&mut self, initial: TokenStream, found: TokenStream) -> TokenStream {
        let result = self.state(initial);
        self.body.push(quote!(if let ::core::option::Option::Some(__found) = #found { #result = __found; break; }));
        quote!(#result)
    }

    /// Keeps a `__total` that each item's `step` updates, until one gives a `None`, an `Err` or a `Break`.
    fn attempt(&mut self, initial: impl ToTokens, step: TokenStream) -> TokenStream {
        let (flow, attempt) = (quote!(::core::ops::ControlFlow), quote!(::rolling::generated::Attempt));
        let state = self.state(quote!(#flow::Continue(#initial)));
        self.body.push(quote! {
            #state = match #state { #flow::Continue(__total) => #attempt::branch(#step), __stopped => __stopped };
            if let #flow::Break(_) = #state { break; }
        });
        quote!(#attempt::conclude(#state))
    }

    fn consume(&mut self, call: ExprMethodCall) -> TokenStream {
        let (method, none, once) = (call.method.clone(), quote!(::core::option::Option::None), once());
        let some = quote!(::core::option::Option::Some);
        match method.to_string().as_str() {
            name @ ("sum" | "product") => {
                let empty = Ident::new(&format!("empty_{name}"), Span::call_site());
                // The span places an overflow at the user's call.
                let step = |total: &Ident| {
                    let (stepwise, item) = (quote!(__stepwise), quote!(__item));
                    quote_spanned!(method.span()=> #stepwise.#method(#total, #item))
                };
                let total = self.accumulate(quote!(__stepwise.#empty()), step, quote!());
                self.body.push(quote!(if __stepwise.has_ended(&#total) { break; }));
                total
            }
            "count" => self.accumulate(
                quote!(::rolling::generated::Counter::ZERO),
                |count| quote!(#count.next()),
                quote!(.get()),
            ),
            "last" => self.accumulate(none, |_| quote!(#some(__item)), quote!()),
            "fold" => {
                let (initial, function) = (
                    self.evaluated(call.args[0].clone()),
                    self.function(call.args[1].clone(), Some((1, self.item.clone()))),
                );
                let turbofish = &call.turbofish;
                self.accumulate(
                    quote!(#initial),
                    |total| quote!(::core::iter::Iterator::fold #turbofish(#once, #total, #function)),
                    quote!(),
                )
            }
            "for_each" => {
                let call = self.on_item(&call, once);
                self.body.push(quote!(#call;));
                quote!()
            }
            "any" => {
                let passes = self.on_item(&call, once);
                self.search(quote!(false), quote!(#passes.then_some(true)))
            }
            "all" => {
                let passes = self.on_item(&call, once);
                self.search(quote!(true), quote!((!#passes).then_some(false)))
            }
            "find" | "find_map" => {
                let found = self.on_item(&call, once);
                self.search(none, quote!(#found.map(#some)))
            }
            "position" => {
                let (found, index) = (self.on_item(&call, once), self.state(quote!(0usize)));
                let result = self.search(none, quote!(#found.map(|_| #some(#index))));
                self.body.push(quote!(#index += 1;));
                result
            }
            "rposition" => {
                let (found, step) = (self.on_item(&call, once), self.step.clone());
                self.search(none, quote!(#found.map(|_| #some(#step.offset))))
            }
            "try_fold" => {
                let (initial, function) = (
                    self.evaluated(call.args[0].clone()),
                    self.function(call.args[1].clone(), Some((1, self.item.clone()))),
                );
                let turbofish = &call.turbofish;
                self.attempt(
                    initial,
                    quote!(::core::iter::Iterator::try_fold #turbofish(&mut #once, __total, #function)),
                )
            }
            "try_for_each" => {
                let step = self.on_item(&call, once);
                self.attempt(quote!(()), step)
            }
            "is_sorted" | "is_sorted_by" => {
                let in_order = call.args.first().map(|function| self.function(function.clone(), None));
                let (in_order, last) = (in_order.unwrap_or(quote!(::core::cmp::PartialOrd::le)), self.state(none));
                let follows = quote!(::rolling::generated::follows(&mut #last, __item, #in_order));
                self.search(quote!(true), quote!((!#follows).then_some(false)))
            }
            name @ ("min_by_key" | "max_by_key") => {
                let (key, choose) = (self.function(call.args[0].clone(), None), format_ident!("{}", &name[..6]));
                let update = |best: &Ident| {
                    let both = quote!(::rolling::generated::both(#best, ::rolling::generated::keyed(__item, #key)));
                    quote!(::core::iter::Iterator::#choose(#both, ::rolling::generated::by_key))
                };
                self.accumulate(none, update, quote!(.map(|__keyed| __keyed.1)))
            }
            _ => {
                let best = self.state(none);
                let choice = self.on_item(&call, quote!(::rolling::generated::both(#best, __item)));
                self.body.push(quote!(#best = #choice;));
                quote!(#best)
            }
        }
    }
}

/// A trait from outside the marked item could have a method of such a name that takes the iterator by value, and Rust
/// would choose that one. This code, which never runs, then fails to compile.
fn check_of_method(call: &ExprMethodCall, has_no_temporaries: bool) -> Option<TokenStream> {
    // What `find` gives could borrow from a temporary, which would not outlive the check.
    let can_check =
        has_no_temporaries || !["find", "find_map", "try_fold", "try_for_each"].iter().any(|it| call.method == it);
    let iterator = Ident::new("__taken_by_a_trait_outside_the_marked_item", call.method.span());
    let (receiver, on_variable) =
        (&call.receiver, ExprMethodCall { receiver: syn::parse_quote!(#iterator), ..call.clone() });
    let check = quote!(match (#receiver,) { (mut #iterator,) => { let __found = #on_variable; &#iterator; __found } });
    (borrows(call) && can_check).then_some(check)
}

fn next(iterator: impl ToTokens) -> TokenStream {
    quote!(::core::iter::Iterator::next(&mut #iterator))
}

fn once() -> TokenStream {
    quote!(::core::iter::once(__item))
}

fn some_or(item: TokenStream, otherwise: TokenStream) -> TokenStream {
    quote!(let ::core::option::Option::Some(__item) = (#item) else { #otherwise };)
}

fn zipped(other: TokenStream) -> TokenStream {
    some_or(quote!(#other.map(|__other| (__item, __other))), quote!(break))
}
