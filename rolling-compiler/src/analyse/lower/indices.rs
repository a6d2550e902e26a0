//! Follows integers that are indices into the function's window: how near they come to its ends, and how far they are
//! from the row that a lowered loop is at.
//!
//! Memory safety does not rest on these margins. `Turn::enter_indices` checks them once for each loop, and gives up on
//! the row if they are wrong, as they can be after a subtraction has wrapped around.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use rolling_kernels::ParamKind;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprBinary, Ident, RangeLimits, parse_quote};

use super::Lowerer;
use super::scope::Binding;
use super::view::{View, call_of};
use crate::analyse::harmless::{Ty, literal_integer};
use crate::analyse::names::{word, words};
use crate::parse::bare;

/// A number of rows.
#[derive(Clone, PartialEq)]
pub enum Margin {
    Rows(usize),
    /// A constant or an immutable variable, and its place in the scope.
    Named(Ident, Option<usize>),
    /// What `saturating_sub` leaves: this margin, unless the integer is 0.
    Saturated(Box<Margin>),
}

/// What is known of an integer: that it is `start`, and that adding `room` to it gives at most the window's length.
#[derive(Clone, Default)]
pub struct Limits {
    pub start: Option<Margin>,
    pub room: Option<Margin>,
}

/// A range of indices that lies within the window.
pub struct Indices {
    pub start: Expr,
    pub end: Expr,
    /// What the loop's index is ahead of its row: 1 for `1..=len`, whose last index is not a row.
    pub shift: usize,
    /// The rows of the window that lie before the loop's, and after them.
    pub margins: [Margin; 2],
}

/// An index that moves with a lowered loop.
#[derive(Clone)]
pub struct Cursor {
    step: Ident,
    margins: [Margin; 2],
    distance: Distance,
}

/// How far an index is from the row of its loop's step.
#[derive(Clone, PartialEq)]
enum Distance {
    Rows(isize),
    Behind(Margin),
    Ahead(Margin),
    Unknown,
}

/// A row that a loop reads at a constant distance from its own, and that is known to be in the window.
#[derive(Clone, PartialEq)]
pub struct Neighbour {
    step: Ident,
    param: usize,
    rows: isize,
}

impl Neighbour {
    fn name(&self) -> Ident {
        let side = if self.rows < 0 { "behind" } else { "ahead" };
        format_ident!("{}_{}_{side}_{}", self.step, self.param, self.rows.unsigned_abs())
    }
}

impl Margin {
    fn at_least(&self) -> usize {
        if let Self::Rows(rows) = self { *rows } else { 0 }
    }

    /// The margin after a range that ends here, and is not empty.
    fn after_range(self) -> Self {
        if let Self::Saturated(margin) = self { margin.after_range() } else { self }
    }
}

impl ToTokens for Margin {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Rows(rows) => quote!(#rows),
            // The variable may be a reference.
            Self::Named(name, _) => quote!(0usize + #name),
            Self::Saturated(_) => quote!(0usize),
        });
    }
}

impl Indices {
    pub fn cursor(&self, step: Ident) -> Cursor {
        Cursor { step, margins: self.margins.clone(), distance: Distance::Rows(self.shift as isize) }
    }

    /// What is known of the index, in a loop that runs as written.
    pub fn binding(&self) -> Binding {
        Binding::Index(Margin::Rows(self.margins[1].at_least() + 1 - self.shift))
    }
}

impl Cursor {
    fn is_inside_window(&self) -> bool {
        let [before, after] = &self.margins;
        match &self.distance {
            Distance::Rows(rows) => rows.unsigned_abs() <= if *rows < 0 { before } else { after }.at_least(),
            Distance::Behind(margin) => margin == before,
            Distance::Ahead(margin) => margin == after,
            Distance::Unknown => false,
        }
    }

    fn room(&self) -> Option<Margin> {
        let Distance::Rows(rows) = self.distance else { return None };
        (self.margins[1].at_least() + 1).checked_add_signed(-rows).map(Margin::Rows)
    }
}

/// The value of an integer literal that is small enough for sums of such never to overflow.
pub fn small_literal(expr: &Expr) -> Option<usize> {
    u16::try_from(literal_integer(expr)?).ok().map(usize::from)
}

/// The operands of an addition.
pub fn summands(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match bare(expr) {
        Expr::Binary(ExprBinary { left, op: BinOp::Add(_), right, .. }) => Some((left, right)),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub fn limits(&self, expr: &Expr) -> Limits {
        match self.scope.of(expr) {
            Some(Binding::Counter(limits)) => limits.clone(),
            _ => Limits { start: self.margin(expr), room: self.room(expr) },
        }
    }

    fn margin(&self, expr: &Expr) -> Option<Margin> {
        match bare(expr) {
            Expr::Path(path) if !self.scope.of(expr).is_some_and(Binding::may_change) => {
                path.path.get_ident().map(|name| Margin::Named(name.clone(), self.scope.place(name)))
            }
            _ => small_literal(expr).map(Margin::Rows),
        }
    }

    /// Whether this is known to be a primitive integer.
    pub fn is_integer(&self, expr: &Expr) -> bool {
        match (self.scope.of(expr), bare(expr)) {
            (Some(&Binding::Param(index, ParamKind::Scalar)), _) => self.elements[index] == Ok(Ty::Integer),
            (Some(Binding::Uniform(local)), _) => local.ty == Ty::Integer,
            (Some(Binding::Len | Binding::Counter(_)), _) => true,
            (_, Expr::Binary(ExprBinary { left, op: BinOp::Add(_) | BinOp::Sub(_), right, .. })) => {
                self.is_integer(left) && self.is_integer(right)
            }
            _ => literal_integer(expr).is_some() || self.room(expr).is_some(),
        }
    }

    /// Whether an operator between a `usize` and this is the language's own.
    pub fn is_plain_operand(&self, expr: &Expr) -> bool {
        !self.survey.may_overload_arithmetic() || self.is_integer(expr)
    }

    /// If `expr` is a `usize` that is at most the window's length: by how much it is less.
    pub fn room(&self, expr: &Expr) -> Option<Margin> {
        let within = |expr: &Expr| self.room(expr).map(|_| Margin::Rows(0));
        match (self.scope.of(expr), bare(expr)) {
            (Some(Binding::Len), _) => Some(Margin::Rows(0)),
            (Some(Binding::Index(room)), _) => Some(room.clone()),
            (Some(Binding::Counter(limits)), _) => limits.room.clone(),
            (Some(Binding::RowIndex(cursor)), _) => cursor.room(),
            (_, Expr::Binary(ExprBinary { left, op, right, .. })) if self.is_plain_operand(right) => match op {
                BinOp::Sub(_) => self.room_after_taking(left, right),
                BinOp::Add(_) => self.room(left)?.at_least().checked_sub(small_literal(right)?).map(Margin::Rows),
                BinOp::Div(_) => within(left).or_else(|| within(share_of(left, small_literal(right)?)?)),
                BinOp::Rem(_) | BinOp::Shr(_) => within(left),
                _ => None,
            },
            (_, Expr::MethodCall(call)) => match (word(&call.method).as_str(), &Vec::from_iter(&call.args)[..]) {
                ("len" | "count", []) => self.view(&call.receiver).map(|_| Margin::Rows(0)),
                ("min", [other]) if self.is_integer(&call.receiver) || !self.survey.may_have_method("min") => {
                    self.room(&call.receiver).or_else(|| self.room(other))
                }
                ("saturating_sub", [taken]) => {
                    self.room_after_taking(&call.receiver, taken).map(|room| Margin::Saturated(room.into()))
                }
                ("div_ceil", [_]) | ("isqrt", []) => within(&call.receiver),
                _ => None,
            },
            (_, Expr::Call(call)) => {
                let is_min = ["usize min", "core cmp min", "std cmp min"].contains(&&*words(&call.func).join(" "));
                call.args.iter().filter(|_| is_min).find_map(|argument| self.room(argument))
            }
            _ => None,
        }
    }

    fn room_after_taking(&self, whole: &Expr, taken: &Expr) -> Option<Margin> {
        Some(match (self.room(whole)?, self.margin(taken)) {
            (Margin::Rows(room), Some(Margin::Rows(more))) => Margin::Rows(room + more),
            (Margin::Rows(0), Some(named)) => named,
            (room, _) => room,
        })
    }

    /// `None` unless the range lies within the window.
    pub fn indices(&self, range: &syn::ExprRange) -> Option<Indices> {
        let (start, end) = (range.start.as_deref()?, range.end.as_deref()?);
        let in_scope = |margin: Margin| match &margin {
            Margin::Named(name, place) if self.scope.place(name) != *place => Margin::Rows(0),
            _ => margin,
        };
        let room = self.room(end)?;
        let (before, after) =
            (self.limits(start).start.map_or(Margin::Rows(0), in_scope), in_scope(room.clone().after_range()));
        let one_less = |margin: &Margin| margin.at_least().checked_sub(1).map(Margin::Rows);
        let (start, end) = (start.clone(), end.clone());
        Some(match (range.limits, one_less(&room)) {
            (RangeLimits::HalfOpen(_), _) => Indices { start, end, shift: 0, margins: [before, after] },
            (RangeLimits::Closed(_), Some(after)) => {
                let end = parse_quote!(::core::primitive::usize::saturating_add(#end, 1));
                Indices { start, end, shift: 0, margins: [before, after] }
            }
            (RangeLimits::Closed(_), None) => {
                let start = parse_quote!(::core::primitive::usize::saturating_sub(#start, 1));
                Indices { start, end, shift: 1, margins: [one_less(&before)?, after] }
            }
        })
    }

    /// `expr` as a lowered loop's index, plus or minus something.
    pub fn cursor(&self, expr: &Expr) -> Option<Cursor> {
        let Expr::Binary(ExprBinary { left, op: op @ (BinOp::Add(_) | BinOp::Sub(_)), right, .. }) = bare(expr) else {
            return if let Binding::RowIndex(cursor) = self.scope.of(expr)? { Some(cursor.clone()) } else { None };
        };
        let adds = matches!(op, BinOp::Add(_));
        let (cursor, other) = match self.cursor(left) {
            Some(cursor) => (cursor, right),
            None => (self.cursor(right).filter(|_| adds)?, left),
        };
        let distance = match (&cursor.distance, self.margin(other).filter(|_| self.is_plain_operand(other))) {
            (Distance::Rows(rows), Some(Margin::Rows(more))) => {
                Distance::Rows(if adds { rows + more as isize } else { rows - more as isize })
            }
            (Distance::Rows(0), Some(named)) if adds => Distance::Ahead(named),
            (Distance::Rows(0), Some(named)) => Distance::Behind(named),
            _ => Distance::Unknown,
        };
        Some(Cursor { distance, ..cursor })
    }

    /// The statements that read the neighbours of a loop's step, before its body. Behind a branch of the body, the rows of
    /// a crew could not share the loads.
    pub fn read_neighbours(&mut self, step: &Ident) -> TokenStream {
        let mut reads = Vec::new();
        for neighbour in self.progress.neighbours.extract_if(.., |neighbour| neighbour.step == *step) {
            let (name, window, rows) = (neighbour.name(), View::Param(neighbour.param).place(), neighbour.rows);
            reads.push(
                quote!(let #name = unsafe { #step.near_unchecked(#window, #step.offset.wrapping_add_signed(#rows)) };),
            );
        }
        let barrier = (!reads.is_empty()).then(|| quote!(::rolling::generated::keep_loads();));
        quote!(#(#reads)* #barrier)
    }

    /// Rewrites `window.at(i)`, where a lowered loop is at `i`, to the value that the loop was given. A row near that
    /// one is read by its place in the tile, which is the same for all the rows of a crew.
    pub fn try_row(&mut self, expr: &Expr) -> Option<Expr> {
        let call = call_of(expr, "at", 1)?;
        let (window, mut index) = (&call.receiver, call.args[0].clone());
        let (cursor, mut view) = (self.cursor(&index)?, self.view(window).filter(|view| !view.is_sliced())?);
        let step = &cursor.step;
        if cursor.distance == Distance::Rows(0) && view.maps_mut().is_empty() {
            self.read_named_maps(&mut view, step);
            let row = self.row_at(&view, step);
            // Its arithmetic could overflow on the way.
            let index = self.scope.of(&index).is_none().then(|| quote!(let _ = #index;));
            return Some(parse_quote!(({ #index #row })));
        }
        if view.is_mapped() {
            return None;
        }
        if let (Distance::Rows(rows), [param]) = (&cursor.distance, &Vec::from_iter(view.params())[..])
            && cursor.is_inside_window()
            && !view.any(&|part| matches!(part, View::Zip(..)))
        {
            let neighbour = Neighbour { step: step.clone(), param: *param, rows: *rows };
            let name = neighbour.name();
            self.progress.neighbours.push(neighbour);
            return Some(parse_quote!(({ let _ = #index; #name })));
        }
        self.visit_expr_mut(&mut index);
        let read = if cursor.is_inside_window() { quote!(near_unchecked) } else { quote!(near) };
        Some(parse_quote!((match (#window, #index) { (__window, __row) => unsafe { #step.#read(__window, __row) } })))
    }
}

/// The `n` of `n * 3` or `n + 1`, if dividing that by `divisor` gives at most `n`.
fn share_of(expr: &Expr, divisor: usize) -> Option<&Expr> {
    let Expr::Binary(ExprBinary { left, op: BinOp::Add(_) | BinOp::Mul(_), right, .. }) = bare(expr) else {
        return None;
    };
    let is_small = |expr: &Expr| small_literal(expr).is_some_and(|literal| literal < divisor);
    [(left, right), (right, left)].into_iter().find(|(_, other)| is_small(other)).map(|(whole, _)| &**whole)
}
