//! Values, windows, iterator chains and reductions. An integer expression is an `i64`, and a float one an `f64`.

use crate::{Kind, Role, Variable, Writer};

const HALVE: &str = "fn halve(mut n: i64) -> i64 { while n % 2 == 0 { n /= 2 } n }\n";
const TWICE: &str = "fn twice(x: f64) -> f64 { x + x }\nconst STEP: f64 = 0.25;\n";
const SHARES: &str = "#[derive(Clone, Copy)] struct Shares(i64);
    impl Reduction<i64> for Shares {
        type State = (i64, u8); type Output = i64;
        fn empty(self) -> (i64, u8) { (0, 0) }
        fn lift(self, x: i64) -> (i64, u8) { (self.0 / x, 1) }
        fn combine(self, a: (i64, u8), b: (i64, u8)) -> (i64, u8) { (a.0 + b.0, a.1 | b.1) }
        fn finish(self, (sum, seen): (i64, u8)) -> Masked<i64> { (seen > 0).then_some(sum).into() }
    }\n";
const OWN_POSITION: &str = "trait Own: Iterator + Sized {
        fn position(self, _: impl Fn(Self::Item) -> bool) -> Option<usize> { Some(self.count()) }
    }
    impl<I: Iterator> Own for I {}\n";

impl Kind {
    pub fn ty(self) -> &'static str {
        if self == Self::Integer { "i64" } else { "f64" }
    }

    pub fn zero(self) -> &'static str {
        if self == Self::Integer { "0i64" } else { "0.0f64" }
    }
}

impl Writer {
    fn read(&mut self, kind: Kind) -> String {
        let is_allowed = |role| {
            !matches!(role, Role::Window | Role::Busy)
                && (!self.is_shareable || matches!(role, Role::Scalar | Role::Exact))
        };
        let variables = self.visible(|variable| is_allowed(variable.role));
        // The newest is usually a loop's or a closure's value, which most expressions should depend on.
        let newest = variables.last().cloned();
        match newest.map(|newest| if self.chance(0.6) { newest } else { self.pick(&variables) }) {
            Some(Variable { name, kind: Kind::Float, .. }) if kind == Kind::Float => name,
            Some(Variable { name, .. }) => format!("({name} as {})", kind.ty()),
            None => kind.zero().into(),
        }
    }

    pub fn value(&mut self, kind: Kind, depth: u32) -> String {
        if depth == 0 {
            return self.read(kind);
        }
        let a = self.value(kind, depth - 1);
        match (kind, self.below(11)) {
            (_, 0) => {
                format!("(if {} {{ {a} }} else {{ {} }})", self.condition(depth - 1), self.value(kind, depth - 1))
            }
            (_, 1) => format!("({a} - {})", self.value(kind, depth - 1)),
            (Kind::Integer, 2) => format!("{a}.wrapping_mul(31).wrapping_add({})", self.value(kind, depth - 1)),
            (Kind::Integer, 3) => format!("({a} % 5 * 3)"),
            (Kind::Integer, 4) => format!("t[({a} & 3) as usize]"),
            (Kind::Integer, 5) => format!("{{ const HALT: i64 = 2; match {a} {{ HALT => 7i64, other => other }} }}"),
            (Kind::Integer, 6) => format!("(100 / ({a} | 1))"),
            (Kind::Float, 2) => format!("({a} * 0.5 + {})", self.value(kind, depth - 1)),
            (Kind::Float, 3 | 4) if self.is_shareable => format!("({a}.abs() * 3.0).sqrt().floor()"),
            (Kind::Float, 3 | 4) => format!("({a}.abs() + 1.0).sqrt()"),
            (Kind::Float, 5) => {
                self.needs(TWICE);
                format!("(twice({a}) + STEP)")
            }
            (Kind::Float, 6) => format!("{{ let v = {a}; v.clamp(-1.0, 4.5) }}"),
            _ => a,
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        match self.below(3) {
            0 => format!("{} % 3 == 0", self.value(Kind::Integer, depth)),
            1 => format!("{} > {}.5", self.value(Kind::Float, depth), self.below(6)),
            _ => format!("{} < {}", self.value(Kind::Integer, depth), self.below(5)),
        }
    }

    /// A closure of one value, whose body `write` gives. `borrows` is for those that are given a reference.
    fn closure(&mut self, input: Kind, borrows: bool, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            let name = this.declare(input, if this.is_shareable { Role::Exact } else { Role::Local });
            format!("{}|{}{name}| {}", this.pick(&["", "", "move "]), if borrows { "&" } else { "" }, write(this))
        })
    }

    pub fn plain_window(&mut self) -> (String, Kind) {
        let Variable { name, kind, .. } = self.pick(&self.visible(|variable| variable.role == Role::Window));
        (name, kind)
    }

    /// A window of `i64` or `f64`. Unless `may_capture`, its maps could be shared.
    pub fn mapped_window(&mut self, kind: Kind, may_capture: bool) -> String {
        let ((window, own), (other, others)) = (self.plain_window(), self.plain_window());
        self.scoped(|this| {
            this.is_shareable = !may_capture;
            if this.chance(0.2) {
                this.declare_as("p", own, Role::Exact);
                this.declare_as("q", others, Role::Exact);
                return format!("{window}.zip({other}).map(|(p, q)| {})", this.value(kind, 2));
            }
            let first = format!("{window}.map({})", this.closure(own, false, |this| this.value(kind, 1)));
            match this.chance(0.25) {
                true => format!("{first}.map({})", this.closure(kind, false, |this| this.value(kind, 1))),
                false => first,
            }
        })
    }

    /// An iterator over some of a window's values.
    pub fn iterator(&mut self) -> (String, Kind) {
        let (window, mut kind) = self.plain_window();
        let mut chain = match self.below(9) {
            0 => format!("{window}.valid().rev()"),
            1 => format!("{window}.iter().filter_map(Masked::get)"),
            2 => format!("{window}.slice({window}.len() / 3..).valid()"),
            3 => format!("(0..{window}.len()).filter_map(|i| {window}.at(i).get())"),
            4 => format!("{}.valid()", self.mapped_window(kind, true)),
            5 => format!("{window}.iter().zip(t).filter(|p| *p.1 != 0).filter_map(|p| p.0.get())"),
            _ => format!("{window}.valid()"),
        };
        for _ in 0..self.below(3) {
            let (count, mapped, ty) = (1 + self.below(4), self.any_kind(), kind.ty());
            chain += &match self.below(9) {
                0 => format!(".filter({})", self.closure(kind, true, |this| this.condition(0))),
                1 => format!(
                    ".{}({})",
                    self.pick(&["take_while", "skip_while"]),
                    self.closure(kind, true, |this| this.condition(0))
                ),
                2 => format!(".{}({count})", self.pick(&["skip", "take", "step_by"])),
                3 => format!(".enumerate().map(|(i, x)| x as {ty} + i as {ty})"),
                4 => format!(".zip([whole, 5, whole / 2].iter().cycle()).map(|(x, c)| x as {ty} - (c % 9) as {ty})"),
                5 => format!(".scan({}, |last, x| Some(x as {ty} - core::mem::replace(last, x as {ty})))", kind.zero()),
                _ => format!(
                    ".map({})",
                    self.closure(std::mem::replace(&mut kind, mapped), false, |this| this.value(mapped, 1))
                ),
            };
        }
        (chain, kind)
    }

    fn chain(&mut self, wanted: Kind) -> String {
        self.loops -= 1;
        let (chain, kind) = self.iterator();
        let (ty, test) = (wanted.ty(), self.closure(kind, false, |this| this.condition(0)));
        let converted = format!("{chain}.map(|x| x as {ty})");
        match self.below(9) {
            0 => format!("({chain}.count() as {ty})"),
            1 => format!(
                "{converted}.{}.unwrap_or({})",
                self.pick(&["last()", "min_by_key(|&x| x as i8)", "reduce(|a, b| b - a / 2 as {ty})"])
                    .replace("{ty}", ty),
                wanted.zero()
            ),
            2 => format!("(u8::from({chain}.{}({test})) as {ty})", self.pick(&["any", "all"])),
            3 => {
                if self.chance(0.3) {
                    self.needs(OWN_POSITION);
                }
                format!("({chain}.position({test}).unwrap_or(99) as {ty})")
            }
            4 => format!("{converted}.find(|&x| x > 2 as {ty}).unwrap_or({})", wanted.zero()),
            5 | 6 => {
                let start = self.value(wanted, 0);
                self.scoped(|this| {
                    this.declare_as("so_far", wanted, Role::Local);
                    let name = this.declare(kind, Role::Local);
                    format!("{chain}.fold({start}, |so_far, {name}| so_far / 2 as {ty} + {})", this.value(wanted, 1))
                })
            }
            _ => format!("{chain}.map(|x| (x as {ty}) % 1000 as {ty}).sum::<{ty}>()"),
        }
    }

    fn reduction(&mut self, wanted: Kind) -> String {
        self.reductions -= 1;
        let (kind, may_capture) = (self.any_kind(), self.chance(0.15));
        let window = if self.chance(0.3) { self.plain_window().0 } else { self.mapped_window(kind, may_capture) };
        let integers = format!("{}.map(|x| x as i64)", self.plain_window().0);
        // Each of these would panic, hang or crash on the values that its guard keeps from it.
        let guarded =
            |work: &str| format!("(if {integers}.min() > 0 {{ {integers}.{work} }} else {{ Masked::null() }})");
        let masked = match self.below(14) {
            0 => guarded("map(|x| 1000 / x).sum()"),
            1 => {
                self.needs(HALVE);
                guarded(self.pick(&["map(halve).max()", "map(|x| halve(x) * 2).median()"]))
            }
            2 => {
                self.needs(SHARES);
                guarded("reduce(Shares(720))")
            }
            3 => guarded(self.pick(&["map(|x| (x as u64 - 1) as i64).sum()", "map(|x| x.ilog2()).argmax()"])),
            4 => {
                let lookup = self.pick(&["t[i as usize]", "unsafe { *t.get_unchecked(i as usize) }"]);
                format!(
                    "(if {integers}.min() >= 0 && {integers}.max() < 6 {{ {integers}.map(|i| {lookup}).sum() }} else {{ Masked::null() }})"
                )
            }
            5 => format!("{window}.{}()", self.pick(&["argmin", "argmax"])),
            6 => format!("{window}.{}", self.pick(&["median()", "quantile(0.25)", "rank()"])),
            7 => format!("{window}.reduce(reduce::{})", self.pick(&["First", "Last"])),
            8 => format!("Masked::new({window}.count())"),
            9 | 10 => format!("{window}.map(|x| (x as {}) % 4096 as {0}).sum()", kind.ty()),
            _ => format!("{window}.{}()", self.pick(&["min", "max"])),
        };
        format!("{masked}.map(|x| x as {}).unwrap_or({})", wanted.ty(), wanted.zero())
    }

    /// A value that goes through a window, once or more, if there is anything left to spend.
    pub fn summary(&mut self, kind: Kind) -> String {
        let first = match (self.loops, self.reductions) {
            (0, 0) => return self.value(kind, 1),
            (1.., reductions) if reductions == 0 || self.chance(0.5) => self.chain(kind),
            _ => self.reduction(kind),
        };
        match self.below(6) {
            0 => format!("({first} / 2 as {} - {})", kind.ty(), self.summary(kind)),
            1 => format!(
                "(if {first} > 3 as {} {{ {} }} else {{ {} }})",
                kind.ty(),
                self.summary(kind),
                self.summary(kind)
            ),
            _ => first,
        }
    }
}
