//! Recognises a walk over a window: a source, some adaptors, and a `for` loop or a consuming call.

use proc_macro2::TokenTree;
use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::{Expr, ExprForLoop, ExprMethodCall};

use super::Lowerer;
use super::indices::{Indices, Margin};
use super::scope::Binding;
use super::view::{View, call_of};
use crate::analyse::names::{flattened, word};
use crate::parse::bare;

pub struct Chain {
    pub source: Source,
    pub reversed: bool,
    pub adaptors: Vec<Adaptor>,
    pub consumer: Consumer,
}

pub enum Source {
    Rows(View),
    Valid(View),
    Indices(Box<Indices>),
}

#[expect(clippy::large_enum_variant, reason = "a chain has only a few")]
pub enum Adaptor {
    /// Keeps no state, and gives one item for each: `map`, `inspect`, `copied`, `cloned`.
    Transform(ExprMethodCall),
    /// Keeps no state, and may drop an item: `filter`, `filter_map`.
    Sift(ExprMethodCall),
    /// Keeps no state, and may end the walk: `take_while`, `map_while`.
    Cut(ExprMethodCall),
    Enumerate,
    Skip(Expr),
    Take(Expr),
    StepBy(Expr),
    SkipWhile(Expr),
    Scan(Expr, Expr),
    /// With another window's rows.
    ZipRows(View),
    /// With a slice parameter, which can be indexed.
    ZipSlice(Expr),
    Zip(Expr),
    /// With a range that has no end, and that was on the left. So it is stepped once more, which could overflow.
    ZipEndless(Expr),
    /// Puts the pair of a `zip` that had the window on its right back in order.
    Swap,
}

pub enum Consumer {
    Loop(ExprForLoop),
    Call(ExprMethodCall),
    /// A window's own reduction, which could not be shared.
    Reduce(Expr),
}

type Recognised<T> = Option<Result<T, &'static str>>;

/// The consuming methods that `loops` knows, with their numbers of arguments.
const CONSUMERS: &[(&str, usize)] = &[
    ("sum", 0),
    ("product", 0),
    ("count", 0),
    ("last", 0),
    ("min", 0),
    ("max", 0),
    ("min_by", 1),
    ("max_by", 1),
    ("min_by_key", 1),
    ("max_by_key", 1),
    ("reduce", 1),
    ("fold", 2),
    ("for_each", 1),
    ("any", 1),
    ("all", 1),
    ("find", 1),
    ("find_map", 1),
    ("position", 1),
    ("rposition", 1),
    ("try_fold", 2),
    ("try_for_each", 1),
    ("is_sorted", 0),
    ("is_sorted_by", 1),
];

pub fn is_consumer(call: &ExprMethodCall) -> bool {
    CONSUMERS.iter().any(|(name, count)| call.method == name && call.args.len() == *count)
}

pub fn is_adaptor(call: &ExprMethodCall) -> bool {
    call.method == "rev" || call.method == "zip" || Adaptor::of(call).is_some()
}

/// A chain that has no consumer yet.
struct Open {
    source: Source,
    reversed: bool,
    adaptors: Vec<Adaptor>,
}

impl Chain {
    pub fn of_loop(lowerer: &Lowerer, looping: &ExprForLoop) -> Recognised<Self> {
        let open = Open::of_items(lowerer, &looping.expr)?;
        if !lowerer.is_worth_lowering(&open, &looping.expr, &looping.body) {
            return None;
        }
        Some(
            check_parts(lowerer, &looping.expr)
                .and(open)
                .and_then(|open| open.close(lowerer, Consumer::Loop(looping.clone()))),
        )
    }

    pub fn of_call(lowerer: &Lowerer, expr: &Expr) -> Recognised<Self> {
        let Expr::MethodCall(call) = expr else { return None };
        let (open, consumer) = match lowerer.view(&call.receiver) {
            Some(view) => {
                let reduction = lowerer.reduction_of(&view, call)?;
                (Open::new(Source::Rows(view)), Consumer::Reduce(reduction))
            }
            None => {
                let open = Some(call)
                    .filter(|call| is_consumer(call))
                    .and_then(|call| Open::parse(lowerer, &call.receiver))?;
                if !lowerer.is_worth_lowering(&open, &call.receiver, &call.args) {
                    return None;
                }
                (open.and_then(|open| open.before(lowerer, call)), Consumer::Call(call.clone()))
            }
        };
        Some(check_parts(lowerer, expr).and(open).and_then(|open| open.close(lowerer, consumer)))
    }
}

impl Adaptor {
    /// Any adaptor but `rev` and `zip`, which depend on what comes before them.
    fn of(call: &ExprMethodCall) -> Option<Self> {
        let argument = |index: usize| call.args[index].clone();
        Some(match (call.method.to_string().as_str(), call.args.len()) {
            ("map" | "inspect", 1) | ("copied" | "cloned", 0) => Self::Transform(call.clone()),
            ("filter" | "filter_map", 1) => Self::Sift(call.clone()),
            ("take_while" | "map_while", 1) => Self::Cut(call.clone()),
            ("enumerate", 0) => Self::Enumerate,
            ("skip", 1) => Self::Skip(argument(0)),
            ("take", 1) => Self::Take(argument(0)),
            ("step_by", 1) => Self::StepBy(argument(0)),
            ("skip_while", 1) => Self::SkipWhile(argument(0)),
            ("scan", 2) => Self::Scan(argument(0), argument(1)),
            _ => return None,
        })
    }

    /// Whether it treats each item alone, and so does the same from either end.
    fn is_symmetric(&self) -> bool {
        matches!(self, Self::Transform(_) | Self::Sift(_) | Self::ZipRows(_))
    }

    /// What is known of the items that it gives at `step`, from what is known of those that it takes.
    pub fn item(&self, taken: Binding, step: &syn::Ident) -> Binding {
        match self {
            Self::Skip(_) | Self::Take(_) | Self::StepBy(_) | Self::SkipWhile(_) => taken,
            Self::Sift(call) | Self::Cut(call) if call.method == "filter" || call.method == "take_while" => taken,
            Self::Enumerate => Binding::Pair([Binding::Other, taken].into()),
            Self::ZipRows(view) => Binding::Pair([taken, Binding::Masked(view.value_at(step).into())].into()),
            Self::ZipSlice(_) | Self::Zip(_) | Self::ZipEndless(_) => Binding::Pair([taken, Binding::Other].into()),
            Self::Swap => match taken {
                Binding::Pair(mut pair) => {
                    pair.reverse();
                    Binding::Pair(pair)
                }
                _ => Binding::Other,
            },
            Self::Transform(_) | Self::Sift(_) | Self::Cut(_) | Self::Scan(..) => Binding::Other,
        }
    }

    /// Whether the next adaptor gets exactly one item for each that this does.
    pub fn keeps_positions(&self) -> bool {
        !matches!(self, Self::Sift(_) | Self::Skip(_) | Self::StepBy(_) | Self::SkipWhile(_))
    }
}

impl Open {
    fn new(source: Source) -> Result<Self, &'static str> {
        Ok(Self { source, reversed: false, adaptors: Vec::new() })
    }

    /// Like `parse`, for what may be a window itself.
    fn of_items(lowerer: &Lowerer, expr: &Expr) -> Recognised<Self> {
        lowerer.view(expr).map(|view| Self::new(Source::Rows(view))).or_else(|| Self::parse(lowerer, expr))
    }

    /// Prepares the chain for this consumer.
    fn before(mut self, lowerer: &Lowerer, consumer: &ExprMethodCall) -> Result<Self, &'static str> {
        if consumer.method == "rposition" {
            let is_whole = matches!(&self.source, Source::Rows(view) if !view.is_sliced()) && !self.reversed;
            if !is_whole || !self.adaptors.iter().all(Adaptor::is_symmetric) {
                return Err("its `rposition` is not over a whole window's rows; use `rev().position(..)`");
            }
            self.reversed = true;
        }
        if word(&consumer.method).starts_with("try_") && lowerer.survey.has_poll {
            return Err("its closure may give a `Poll`; use a `for` loop");
        }
        Ok(self)
    }

    fn close(self, lowerer: &Lowerer, consumer: Consumer) -> Result<Chain, &'static str> {
        let Self { source, reversed, adaptors } = self;
        let is_checked = |view: &View| matches!(view, View::Named(_, _, Some(recipe)) if recipe.is_checked);
        if matches!(&source, Source::Rows(view) | Source::Valid(view) if view.is_lagged() && view.any(&is_checked)) {
            return Err("it pairs a named window whose map may panic; write that `map` here");
        }
        // Taking a chain apart changes when its closures, arguments and items are dropped. A bare loop has none.
        let is_bare = matches!(consumer, Consumer::Loop(_))
            && !matches!(&source, Source::Rows(view) | Source::Valid(view) if view.is_mapped())
            && adaptors.iter().all(|adaptor| matches!(adaptor, Adaptor::Enumerate | Adaptor::ZipRows(_)));
        if lowerer.survey.has_destructors && !is_bare {
            return Err(
                "it may hold a value that has a destructor; use a plain `for` loop, with the adaptors' work in its body",
            );
        }
        Ok(Chain { source, reversed, adaptors, consumer })
    }

    /// `None` if `expr` does not start at a window.
    fn parse(lowerer: &Lowerer, expr: &Expr) -> Recognised<Self> {
        match bare(expr) {
            Expr::Range(range) => lowerer.indices(range).map(|indices| Self::new(Source::Indices(indices.into()))),
            Expr::MethodCall(call) => match (lowerer.view(&call.receiver), call.method.to_string().as_str()) {
                (Some(view), "iter" | "into_iter") => Some(Self::new(Source::Rows(view))),
                (Some(view), "valid") => Some(Self::new(Source::Valid(view))),
                (Some(_), _) => None,
                (None, _) => Self::on_the_right(lowerer, expr)
                    .or_else(|| Some(Self::parse(lowerer, &call.receiver)?.and_then(|open| open.then(lowerer, call)))),
            },
            _ => None,
        }
    }

    /// A `zip` of a slice or a range with a window, as one of the window with that.
    fn on_the_right(lowerer: &Lowerer, expr: &Expr) -> Recognised<Self> {
        let call = call_of(expr, "zip", 1)?;
        let (left, range) =
            (&*call.receiver, if let Expr::Range(range) = bare(&call.receiver) { Some(range) } else { None });
        let open = Self::of_items(lowerer, &call.args[0])?;
        if matches!(open, Ok(Self { source: Source::Indices(_), .. })) {
            return None;
        }
        let is_endless = range.is_some_and(|range| range.end.is_none());
        let is_sequence = range.is_some() && lowerer.is_steady(left) || is_slice_param(lowerer, left);
        // With the sides swapped, the window is asked for one more item than it was if the other side ends first.
        let swapped = open.ok().filter(|open| match &open.source {
            _ if !is_sequence => false,
            _ if is_endless => open.adaptors.iter().all(Adaptor::is_symmetric),
            Source::Rows(view) | Source::Valid(view) => !view.is_mapped() && open.adaptors.is_empty(),
            Source::Indices(_) => false,
        });
        let Some(mut open) = swapped else {
            let reason = "its window is on the right of a `zip`; put the window on the left";
            return Self::parse(lowerer, left).is_none().then_some(Err(reason));
        };
        let zip = if is_endless { Adaptor::ZipEndless(left.clone()) } else { open.zip(lowerer, left) };
        open.adaptors.extend([zip, Adaptor::Swap]);
        Some(Ok(open))
    }

    fn then(mut self, lowerer: &Lowerer, call: &ExprMethodCall) -> Result<Self, &'static str> {
        let adaptor = match (call.method.to_string().as_str(), call.args.len()) {
            ("rev", 0) => {
                self.reversed = !self.reversed;
                return if self.adaptors.iter().all(Adaptor::is_symmetric) {
                    Ok(self)
                } else {
                    Err("`rev` follows an adaptor that counts; put `rev` first, or reverse a `slice` or a range")
                };
            }
            ("zip", 1) => self.zip(lowerer, &call.args[0]),
            _ => Adaptor::of(call).ok_or(
                "it has an adaptor that lockstep does not cover; do that adaptor's work in the body of a `for` loop",
            )?,
        };
        // Over a range, std jumps straight to the items that it wants, and does not map the ones between.
        let jumps = matches!(adaptor, Adaptor::Skip(_) | Adaptor::StepBy(_) | Adaptor::Zip(_) | Adaptor::ZipSlice(_));
        let maps = self.adaptors.iter().any(|adaptor| matches!(adaptor, Adaptor::Transform(_)));
        if jumps && maps && matches!(self.source, Source::Indices(..)) {
            return Err("it skips or zips a range that has been mapped; put the `map` last");
        }
        self.adaptors.push(adaptor);
        Ok(self)
    }

    fn zip(&self, lowerer: &Lowerer, other: &Expr) -> Adaptor {
        let in_position =
            !matches!(self.source, Source::Valid(_)) && self.adaptors.iter().all(Adaptor::keeps_positions);
        let is_whole = matches!(&self.source, Source::Rows(view) if !view.is_sliced()) && !self.reversed;
        let rows = call_of(other, "iter", 0).map_or(other, |call| &call.receiver);
        match lowerer.plain_view(rows) {
            Some(view) if in_position && is_whole => Adaptor::ZipRows(view),
            _ if in_position && is_slice_param(lowerer, other) => Adaptor::ZipSlice(other.clone()),
            _ => Adaptor::Zip(other.clone()),
        }
    }
}

/// Checks that each call of a chain means what the library's does, and can be taken apart.
pub fn check_parts(lowerer: &Lowerer, expr: &Expr) -> Result<(), &'static str> {
    match bare(expr) {
        Expr::MethodCall(call) if lowerer.survey.may_replace(&word(&call.method), borrows(call)) => Err(
            "one of your traits, or a dependency's, may have a method of the same name as one in it; use a plain `for` loop",
        ),
        Expr::MethodCall(call) => {
            call.args.iter().chain([&*call.receiver]).try_for_each(|part| check_parts(lowerer, part))
        }
        // Closures are made anew at each step, so one would see changes to a variable that it should have copied.
        Expr::Closure(closure) if closure.capture.is_some() => {
            let may_be_mutable = |token: TokenTree| match token {
                TokenTree::Ident(name) => {
                    lowerer.scope.get(&name).is_some_and(Binding::may_change)
                        || lowerer.survey.macros.contains(&word(&name))
                }
                // A format string can name anything.
                TokenTree::Literal(text) => text.to_string().contains('{'),
                _ => false,
            };
            let copies = flattened(closure.body.to_token_stream()).into_iter().any(may_be_mutable);
            if copies { Err("a `move` closure in it copies a mutable variable; remove the `move`") } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

/// Whether this call takes its iterator by reference.
pub fn borrows(call: &ExprMethodCall) -> bool {
    ["any", "all", "position", "find", "find_map", "rposition", "try_fold", "try_for_each"]
        .iter()
        .any(|name| call.method == name)
}

pub fn is_slice_param(lowerer: &Lowerer, expr: &Expr) -> bool {
    match ["iter", "copied", "cloned", "rev"].iter().find_map(|method| call_of(expr, method, 0)) {
        Some(call) => is_slice_param(lowerer, &call.receiver),
        None => matches!(lowerer.scope.of(expr), Some(Binding::Param(_, ParamKind::Slice))),
    }
}

impl Lowerer<'_> {
    /// Whether this is an iterator over a window's rows or indices.
    pub fn starts_at_window(&self, expr: &Expr) -> bool {
        Open::parse(self, expr).is_some()
    }

    /// Whether it also has only adaptors that lockstep covers.
    pub fn is_known_chain(&self, expr: &Expr) -> bool {
        matches!(Open::parse(self, expr), Some(Ok(_))) && check_parts(self, expr).is_ok()
    }

    /// What is known of the items of a `for` over `expr` that runs as written.
    pub fn items_as_written(&self, expr: &Expr) -> Binding {
        match Open::parse(self, expr).filter(|_| check_parts(self, expr).is_ok()) {
            Some(Ok(Open { adaptors, .. })) if matches!(adaptors.last(), Some(Adaptor::Enumerate)) => {
                Binding::Pair([Binding::Index(Margin::Rows(1)), Binding::Other].into())
            }
            Some(Ok(Open { source: Source::Indices(indices), adaptors, .. }))
                if adaptors.iter().all(|it| matches!(it, Adaptor::Skip(_) | Adaptor::Take(_) | Adaptor::StepBy(_))) =>
            {
                indices.binding()
            }
            _ => Binding::Other,
        }
    }

    /// A loop over only some of a window's indices that never names a window is about something else, such as a
    /// `Scratch`.
    fn is_worth_lowering(&self, open: &Result<Open, &str>, chain: &Expr, body: &impl ToTokens) -> bool {
        let Ok(Open { source: Source::Indices(indices), .. }) = open else { return true };
        let mut calls = std::iter::successors(Some(bare(chain)), |expr| match expr {
            Expr::MethodCall(call) => Some(bare(&call.receiver)),
            _ => None,
        });
        self.is_len(&indices.end)
            || self.mentions_window(body)
            || calls.any(|expr| matches!(expr, Expr::MethodCall(call) if self.mentions_window(&call.args)))
    }
}
