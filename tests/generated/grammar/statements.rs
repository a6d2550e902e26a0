//! Statements: bindings, `for` loops, control flow, and the forms that a rewrite is most likely to get wrong.

use crate::{Kind, Role, Writer};

const GUARD: &str = "struct Guard<'a>(&'a core::cell::Cell<i64>);
    impl Drop for Guard<'_> { fn drop(&mut self) { self.0.set(self.0.get() * 3 + 1) } }\n";

impl Writer {
    /// Folds a value into one of the totals.
    fn add(&mut self, kind: Kind, value: &str) -> String {
        match kind {
            Kind::Integer => format!("whole = ({value}).wrapping_add(whole * 3) % 1_000_003;\n"),
            Kind::Float => format!("real = {value} + real * 0.5;\n"),
        }
    }

    fn add_summary(&mut self) -> String {
        let kind = self.any_kind();
        let summary = self.summary(kind);
        self.add(kind, &summary)
    }

    fn block(&mut self, depth: u32) -> String {
        self.scoped(|this| format!("{{\n{}{}}}", this.statement(depth), this.add_summary()))
    }

    fn iterator_for_loop(&mut self) -> (String, Kind) {
        self.scoped(|this| {
            this.declare_as("whole", Kind::Integer, Role::Busy);
            this.declare_as("real", Kind::Float, Role::Busy);
            this.iterator()
        })
    }

    fn for_loop(&mut self) -> String {
        self.loops -= 1;
        let ((window, own), (iterator, kind)) = (self.plain_window(), self.iterator_for_loop());
        self.scoped(|this| {
            let head = match this.below(6) {
                0 => format!(
                    "for row in {window} {{ let Some({}) = row.get() else {{ whole += 1; continue }};",
                    this.declare(own, Role::Local)
                ),
                1 => format!(
                    "for i in 1..{window}.len() {{ if let Some({}) = {window}.at(i).get() {{",
                    this.declare(own, Role::Local)
                ),
                _ => format!("for {} in {iterator} {{", this.declare(kind, Role::Local)),
            };
            let exit = match (this.below(8), this.early_result) {
                (0, _) => "break".into(),
                (1, _) => "continue".into(),
                (2 | 3, Some(result)) => format!("return {result}"),
                _ => String::new(),
            };
            let (test, kind) = (this.condition(0), this.any_kind());
            let exit = if exit.is_empty() { exit } else { format!("if {test} && whole % 4 == 0 {{ {exit} }}\n") };
            let value = this.value(kind, 2);
            let close = if head.contains("if let") { "} }" } else { "}" };
            format!("{head}\n{}{exit}{close}\n", this.add(kind, &value))
        })
    }

    /// A loop in a place that is awkward for a state machine, or that borrows.
    fn awkward_loop(&mut self) -> String {
        let ((window, _), (iterator, _)) = (self.plain_window(), self.iterator_for_loop());
        let inner = self.add_summary();
        match self.below(9) {
            0 => format!(
                "{{ let mut bins = [Masked::new(1i64); 4]; bins[{iterator}.count() % 4] += {{ {inner} whole }}; whole = bins[1].unwrap_or(0); }}\n"
            ),
            1 => format!("#[cfg(any())] for x in {iterator} {{ whole += 1; }}\n{inner}"),
            2 => format!("match whole % 3 {{ 0 | 1 if {iterator}.count() > 4 => whole += 2, _ => {{ {inner} }} }}\n"),
            3 => format!(
                "{{ let (low, mut best) = (0.25, &real); {{ let low = &low; for x in {iterator} {{ if x as f64 > 3.0 {{ best = low; }} }} }} real = *best + 1.0; }}\n{inner}"
            ),
            4 => format!(
                "{{ let mut chosen = &t; for x in {iterator} {{ chosen = &t; whole += 1; }} whole += chosen[2]; }}\n{inner}"
            ),
            5 => {
                self.needs(GUARD);
                format!(
                    "{{ let drops = core::cell::Cell::new(1); let guard = Guard(&drops); let n = {window}.valid().map(move |x| {{ let _held = &guard; x }}).count(); whole += drops.get() + n as i64; }}\n{inner}"
                )
            }
            6 => format!("for _ in 0..2 {{ {inner} if whole % 5 == 0 {{ break }} }}\n"),
            7 => format!(
                "'found: {{ let true = whole % 2 == 0 else {{ whole += {iterator}.count() as i64; break 'found }}; {inner} }}\n"
            ),
            _ => format!(
                "if false {{ whole += 1; }} else {{ let mut bump = |by: i64| whole += by; bump({window}.len() as i64); }}\n{inner}"
            ),
        }
    }

    /// Windows whose types come from their later uses.
    fn inferred(&mut self) -> String {
        self.reductions -= 1;
        let (window, _) = self.plain_window();
        match self.below(3) {
            0 => format!(
                "{{ let bit = {window}.map(|x| 1 << (x as u8 % 8 + 28)); let newest: Masked<u64> = bit.last(); real += bit.max().unwrap_or(0) as f64; whole += newest.unwrap_or(0) as i64 % 11; }}\n"
            ),
            1 => format!(
                "{{ let wide = {window}.map(|x| (x as i16).into()); let total: Masked<i64> = wide.sum(); whole += total.unwrap_or(0); }}\n"
            ),
            _ => format!(
                "{{ let tenth = {window}.map(|x| if x as i8 > 2 {{ 0.1 }} else {{ 0.7 }}); let first: f32 = tenth.first().unwrap_or(0.0); real += tenth.min().unwrap_or(0.0) as f64 + first as f64; }}\n"
            ),
        }
    }

    pub fn statement(&mut self, depth: u32) -> String {
        let kind = self.any_kind();
        match self.below(14) {
            0..=2 if self.loops > 0 => self.for_loop(),
            3 | 4 if self.loops > 0 => self.awkward_loop(),
            5 if self.reductions > 0 => self.inferred(),
            6 | 7 => {
                let value = self.summary(kind);
                let name = self.declare(kind, Role::Local);
                format!("let {name} = {value};\n{}", self.add(kind, &name))
            }
            8 => {
                let window = self.mapped_window(kind, false);
                let name = self.pick(&["a", "r#a", "m"]);
                format!("let {} = {window};\n", self.declare_as(name, kind, Role::Window))
            }
            9 => {
                let (window, kind) = self.plain_window();
                let name = self.pick(&["r#a", "m"]);
                format!("let {} = {window}.slice({window}.len() / 4..);\n", self.declare_as(name, kind, Role::Window))
            }
            10 if depth > 0 => {
                format!("if {} {} else {}\n", self.condition(1), self.block(depth - 1), self.block(depth - 1))
            }
            _ => self.add_summary(),
        }
    }
}
