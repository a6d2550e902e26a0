//! Recognises a walk over a window: a source, some adaptors, and a `for` loop or a consuming call.

use proc_macro2::TokenTree;
use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop, ExprMethodCall, RangeLimits};

use super::Lowerer;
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
    Indices(Box<Expr>, Box<Expr>),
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
];

/// A chain that has no consumer yet.
struct Open {
    source: Source,
    reversed: bool,
    adaptors: Vec<Adaptor>,
}

impl Chain {
    pub fn of_loop(lowerer: &Lowerer, looping: &ExprForLoop) -> Recognised<Self> {
        let open = match lowerer.view(&looping.expr) {
            Some(view) => Open::new(Source::Rows(view)),
            None => Open::parse(lowerer, &looping.expr)?,
        };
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
                CONSUMERS.iter().find(|(name, count)| call.method == name && call.args.len() == *count)?;
                (Open::parse(lowerer, &call.receiver)?, Consumer::Call(call.clone()))
            }
        };
        Some(check_parts(lowerer, expr).and(open).and_then(|open| open.close(lowerer, consumer)))
    }
}

impl Adaptor {
    /// What is known of the items that it gives at `step`, from what is known of those that it takes.
    pub fn item(&self, taken: Binding, step: &syn::Ident) -> Binding {
        match self {
            Self::Skip(_) | Self::Take(_) | Self::StepBy(_) | Self::SkipWhile(_) => taken,
            Self::Sift(call) | Self::Cut(call) if call.method == "filter" || call.method == "take_while" => taken,
            Self::Enumerate => Binding::Pair([Binding::Other, taken].into()),
            Self::ZipRows(view) => Binding::Pair([taken, Binding::Masked(view.value_at(step).into())].into()),
            Self::ZipSlice(_) | Self::Zip(_) => Binding::Pair([taken, Binding::Other].into()),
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
        match &source {
            Source::Rows(view) | Source::Valid(view) if view.has_named_map() => {
                Err("its window was mapped in an earlier statement")
            }
            _ => Ok(Self { source, reversed: false, adaptors: Vec::new() }),
        }
    }

    fn close(self, lowerer: &Lowerer, consumer: Consumer) -> Result<Chain, &'static str> {
        let Self { source, reversed, adaptors } = self;
        // Taking a chain apart changes when its closures, arguments and items are dropped. A bare loop has none.
        let is_bare = matches!(consumer, Consumer::Loop(_))
            && !matches!(&source, Source::Rows(view) | Source::Valid(view) if view.is_mapped())
            && adaptors.iter().all(|adaptor| matches!(adaptor, Adaptor::Enumerate | Adaptor::ZipRows(_)));
        if lowerer.survey.has_destructors && !is_bare {
            return Err("it may hold a value that has a destructor");
        }
        Ok(Chain { source, reversed, adaptors, consumer })
    }

    /// `None` if `expr` does not start at a window.
    fn parse(lowerer: &Lowerer, expr: &Expr) -> Recognised<Self> {
        match bare(expr) {
            Expr::Range(syn::ExprRange {
                start: Some(start),
                end: Some(end),
                limits: RangeLimits::HalfOpen(_),
                ..
            }) => lowerer.is_up_to_len(end).then(|| Self::new(Source::Indices(start.clone(), end.clone()))),
            Expr::MethodCall(call) => match (lowerer.view(&call.receiver), call.method.to_string().as_str()) {
                (Some(view), "iter" | "into_iter") => Some(Self::new(Source::Rows(view))),
                (Some(view), "valid") => Some(Self::new(Source::Valid(view))),
                (Some(_), _) => None,
                (None, _) => Some(Self::parse(lowerer, &call.receiver)?.and_then(|open| open.then(lowerer, call))),
            },
            _ => None,
        }
    }

    fn then(mut self, lowerer: &Lowerer, call: &ExprMethodCall) -> Result<Self, &'static str> {
        let argument = |index: usize| call.args[index].clone();
        let adaptor = match (call.method.to_string().as_str(), call.args.len()) {
            ("rev", 0) => {
                let is_symmetric = |adaptor: &Adaptor| {
                    matches!(adaptor, Adaptor::Transform(_) | Adaptor::Sift(_) | Adaptor::ZipRows(_))
                };
                self.reversed = !self.reversed;
                return if self.adaptors.iter().all(is_symmetric) {
                    Ok(self)
                } else {
                    Err("`rev` follows an adaptor that counts")
                };
            }
            ("map" | "inspect", 1) | ("copied" | "cloned", 0) => Adaptor::Transform(call.clone()),
            ("filter" | "filter_map", 1) => Adaptor::Sift(call.clone()),
            ("take_while" | "map_while", 1) => Adaptor::Cut(call.clone()),
            ("enumerate", 0) => Adaptor::Enumerate,
            ("skip", 1) => Adaptor::Skip(argument(0)),
            ("take", 1) => Adaptor::Take(argument(0)),
            ("step_by", 1) => Adaptor::StepBy(argument(0)),
            ("skip_while", 1) => Adaptor::SkipWhile(argument(0)),
            ("scan", 2) => Adaptor::Scan(argument(0), argument(1)),
            ("zip", 1) => self.zip(lowerer, &call.args[0]),
            _ => return Err("it has an adaptor that lockstep does not cover"),
        };
        // Over a range, std jumps straight to the items that it wants, and does not map the ones between.
        let jumps = matches!(adaptor, Adaptor::Skip(_) | Adaptor::StepBy(_) | Adaptor::Zip(_) | Adaptor::ZipSlice(_));
        let maps = self.adaptors.iter().any(|adaptor| matches!(adaptor, Adaptor::Transform(_)));
        if jumps && maps && matches!(self.source, Source::Indices(..)) {
            return Err("it skips or zips a range that has been mapped");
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
fn check_parts(lowerer: &Lowerer, expr: &Expr) -> Result<(), &'static str> {
    match bare(expr) {
        Expr::MethodCall(call) if lowerer.survey.may_replace(&word(&call.method), borrows(call)) => {
            Err("one of your traits has a method of the same name as one in it")
        }
        Expr::MethodCall(call) => {
            call.args.iter().chain([&*call.receiver]).try_for_each(|part| check_parts(lowerer, part))
        }
        // Closures are made anew at each step, so one would see changes to a variable that it should have copied.
        Expr::Closure(closure) if closure.capture.is_some() => {
            let may_be_mutable = |token: TokenTree| match token {
                TokenTree::Ident(name) => {
                    matches!(lowerer.scope.get(&name), Some(Binding::Mutable))
                        || lowerer.survey.macros.contains(&word(&name))
                }
                // A format string can name anything.
                TokenTree::Literal(text) => text.to_string().contains('{'),
                _ => false,
            };
            let copies = flattened(closure.body.to_token_stream()).into_iter().any(may_be_mutable);
            if copies { Err("a `move` closure in it copies a mutable variable") } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

/// Whether this call takes its iterator by reference.
pub fn borrows(call: &ExprMethodCall) -> bool {
    ["any", "all", "position", "find", "find_map"].iter().any(|name| call.method == name)
}

fn is_slice_param(lowerer: &Lowerer, expr: &Expr) -> bool {
    match ["iter", "copied", "cloned", "rev"].iter().find_map(|method| call_of(expr, method, 0)) {
        Some(call) => is_slice_param(lowerer, &call.receiver),
        None => matches!(lowerer.scope.of(expr), Some(Binding::Param(_, ParamKind::Slice))),
    }
}

impl Lowerer<'_> {
    /// Notes an iterator over a window that no lowered loop has claimed.
    pub fn note_stray_window(&mut self, expr: &Expr) {
        let source = ["iter", "into_iter", "valid"].iter().find_map(|method| call_of(expr, method, 0));
        if source.is_some_and(|call| self.view(&call.receiver).is_some()) {
            self.note(expr.span(), "this iterator is stored, collected or stepped by hand");
        }
        if let Expr::Call(call) = expr
            && call.args.iter().any(|argument| self.view(argument).is_some())
        {
            self.note(expr.span(), "a window that is handed to another function is walked there as written");
        }
    }
}
