//! Writes the crate that rustc compiles for the GPU: the function's helpers, its marked item, and its kernels.
//!
//! Each token is on a line of its own, so that a line number, whether in a panic or in an error, names one of the user's
//! tokens. The text then depends on nothing but the tokens, and so caches well.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Item, Type, Visibility};

use super::device_code::Place;
use super::portable::make_portable;
use crate::analyse::Analysed;
use crate::analyse::names::conditions;
use crate::analyse::reach::{Excerpt, Part, with_real_spans};
use crate::parse::hygiene::needs_parentheses;

const PREAMBLE: &str = "#![no_std] #![feature(abi_ptx)] extern crate core as std; use rolling::prelude::*;\n";

/// Where a line of a device crate came from.
#[derive(Clone)]
pub enum Origin {
    Token(Span),
    /// A helper is read from its file, so it has no span.
    Helper(Place),
}

/// A device crate up to its last line, which says what types to build the kernels for.
pub struct DeviceCrate {
    text: String,
    /// For each line after the preamble.
    origins: Vec<Origin>,
    /// How many of those lines have the user's code as written. The rest are generated.
    written: usize,
    open_modules: usize,
    /// Advice on an `impl` that is not in it.
    pub omission: Option<String>,
}

impl DeviceCrate {
    /// `kernel` is the function's implementation of `Udf`.
    pub fn new(Analysed { function, item, reached, lowered }: &Analysed, kernel: &TokenStream) -> Self {
        let omission = reached.omission.clone();
        let mut this = Self { text: PREAMBLE.into(), origins: Vec::new(), written: 0, open_modules: 0, omission };
        let generated = Origin::Token(function.item.sig.ident.span());
        for part in &reached.parts {
            match part {
                Part::Open(start) => this.open_module(&format!("{start} {{ use ::rolling::prelude::*;"), &generated),
                Part::Close => {
                    this.line("}", &generated);
                    this.open_modules -= 1;
                }
                Part::Import(import) => this.line(import, &generated),
                Part::Item(excerpt) => with_real_spans(|| this.write_helper(excerpt)),
            }
        }
        match item.clone() {
            Item::Mod(module) => {
                this.open_module(&format!("pub mod {} {{", module.ident), &generated);
                module.content.into_iter().flat_map(|(_, items)| items).for_each(|item| this.write_item(item));
            }
            // A visibility such as `pub(super)` means nothing unless the modules around it are there.
            Item::Fn(function) if reached.parts.is_empty() => {
                this.write_item(Item::Fn(syn::ItemFn { vis: Visibility::Inherited, ..function }));
            }
            other => this.write_item(other),
        }
        this.written = this.origins.len();

        lowered.copies.iter().for_each(|copy| this.write_item(copy.clone()));
        this.write(conditions(&function.item), &Origin::Token);
        this.line("const _: () = {", &generated);
        // Parsing takes time, and most functions have nothing to rewrite.
        let may_need_rewriting = this.text.contains('%') || this.text.contains("128");
        match may_need_rewriting.then(|| syn::parse2::<syn::File>(kernel.clone())) {
            Some(Ok(parsed)) => parsed.items.into_iter().for_each(|item| this.write_item(item)),
            _ => this.write(kernel.clone(), &Origin::Token),
        }
        this
    }

    /// The whole crate, for these type arguments of the function.
    pub fn text_for(&self, types: &[Type]) -> String {
        let (types, ends) = (quote!(#(#types),*).to_string().replace('\n', " "), "}".repeat(self.open_modules));
        format!("{}::rolling::device_entries!(__Kernel<{types}>); }}; {ends}\n", self.text)
    }

    /// `line` counts from 1, as rustc does.
    pub fn origin(&self, line: usize) -> Option<&Origin> {
        self.origins.get(line.checked_sub(2)?)
    }

    /// The origins of the lines at which a panic can be placed. Rows that panic are run again as written.
    pub fn written_lines(&self) -> &[Origin] {
        &self.origins[..self.written]
    }

    fn open_module(&mut self, start: &str, origin: &Origin) {
        self.line(start, origin);
        self.open_modules += 1;
    }

    fn write_item(&mut self, mut item: Item) {
        make_portable(&mut item);
        self.write(item.into_token_stream(), &Origin::Token);
    }

    fn write_helper(&mut self, excerpt: &Excerpt) {
        let Some(mut item) = excerpt.parse() else { return };
        make_portable(&mut item);
        let origin = |span: Span| Origin::Helper(Place::new(excerpt.file.clone(), excerpt.locate(span.start())));
        self.write(item.to_token_stream(), &origin);
        // A constant cannot refer to a temporary value of a type that has interior mutability.
        if let Item::Static(syn::ItemStatic { ident, .. }) = &item {
            let conditions = conditions(&item);
            let none = quote!({ const fn __none<T>(_: &T) -> Option<T> { None } __none(&#ident) });
            self.write(quote!(#conditions const _: &dyn Sync = &#none;), &|_| origin(ident.span()));
        }
    }

    fn write(&mut self, tokens: TokenStream, origin: &dyn Fn(Span) -> Origin) {
        // The signs of an operator such as `+=` go on one line.
        let mut operator_start = None;
        for token in tokens {
            let span = operator_start.take().unwrap_or(token.span());
            match token {
                TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => {
                    self.text.push(punct.as_char());
                    operator_start = Some(span);
                }
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None if !needs_parentheses(group.stream()) => ("", ""),
                        _ => ("(", ")"),
                    };
                    self.token(open, origin(span));
                    self.write(group.stream(), origin);
                    self.token(close, origin(group.span_close()));
                }
                TokenTree::Punct(punct) => self.token(punct.as_char().encode_utf8(&mut [0; 4]), origin(span)),
                TokenTree::Ident(ident) => match ident.to_string().as_str() {
                    "$crate" => self.token("crate", origin(span)),
                    name => self.token(name, origin(span)),
                },
                TokenTree::Literal(literal) => self.line(&literal.to_string(), &origin(span)),
            }
        }
    }

    /// Adds text that may have line breaks of its own.
    fn line(&mut self, text: &str, origin: &Origin) {
        text.split('\n').for_each(|line| self.token(line, origin.clone()));
    }

    fn token(&mut self, text: &str, origin: Origin) {
        self.text.push_str(text);
        self.text.push('\n');
        self.origins.push(origin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyse::reach::Crate;
    use crate::parse::Unit;

    const ITEMS: [&str; 12] = [
        "const STEP: i32 = 2;",
        "struct Pair(i32);",
        "impl Pair { fn halved(self) -> i32 { self.0 / STEP } }",
        "trait Twice { fn twice(self) -> Self; }",
        "impl Twice for i32 { fn twice(self) -> i32 { self * 3 } }",
        "fn quotient(n: i32) -> i32 { 1000 / n }",
        "fn remainder(n: i32) -> i32 { 1000 % n }",
        "fn elsewhere() { impl core::ops::Neg for Pair { type Output = i32; fn neg(self) -> i32 { 77 } } }",
        "#[rolling_udf] fn range(w: Window<i32>) -> i32 { w.count() as i32 + 11 }",
        "#[rolling_udf] fn caller(w: Window<i32>) -> i32 { range(w).twice() }",
        "#[rolling_udf] fn local(w: Window<i32>) -> i32 { let range = w.len() as i32; range + 22 }",
        "#[rolling_udf] fn checked(w: Window<i32>) -> Masked<i32> { w.map(|n| quotient(remainder(n))).sum() }",
    ];

    /// The name and the device crate of each function of a module.
    fn device_crates(items: &str) -> std::collections::BTreeMap<String, String> {
        let unit = Unit::new(TokenStream::new(), syn::parse_str(&format!("mod m {{ {items} }}")).unwrap()).unwrap();
        let krate = Crate::new(&crate::Settings::new("", ""));
        let functions = crate::analyse::analyse(&unit, &krate, &Default::default(), true);
        let text = |of: &Analysed| DeviceCrate::new(of, &crate::emit::kernel(&of.function, &of.lowered)).text_for(&[]);
        functions.iter().map(|of| (of.function.item.sig.ident.to_string(), text(of))).collect()
    }

    fn rebuilt(before: &str, after: &str) -> Vec<String> {
        let (before, after) = (device_crates(before), device_crates(after));
        before.into_iter().filter_map(|(name, text)| (after[&name] != text).then_some(name)).collect()
    }

    #[test]
    fn an_edit_changes_only_the_functions_that_can_reach_it() {
        let module = ITEMS.join("\n").replace(ITEMS[7], "");
        for (old, new, expected) in [
            ("+ 11", "+ 12", &["caller", "range"][..]),
            ("+ 22", "+ 23", &["local"]),
            ("* 3", "* 4", &["caller"]),
            ("1000 /", "999 /", &["checked"]),
            ("= 2;", "= 4;", &[]),
            ("fn quotient", "/// Divides.\nfn quotient", &[]),
            ("struct Pair", "fn new() {} struct Pair", &[]),
        ] {
            assert_eq!(rebuilt(&module, &module.replace(old, new)), expected, "{new}");
        }
    }

    #[test]
    fn an_alias_is_kept_for_a_list_of_types() {
        let module = "type Price = f64; #[rolling_udf(types(Price))] fn f<T: Float>(x: Masked<T>) -> Masked<T> { x }";
        assert_eq!(rebuilt(module, &module.replace("f64", "f32")), ["f"]);
    }

    #[test]
    fn the_import_of_a_trait_is_kept_however_it_is_spelt() {
        let module = "
            mod ext { pub trait NAME { fn blend(self) -> f64; } impl NAME for f64 { fn blend(self) -> f64 { 0.5 } } }
            use ext::NAME;
            fn other<T: NAME>() {}
            #[rolling_udf] fn f(x: Masked<f64>) -> Masked<f64> { x.map(|x| x.blend()) }";
        for name in ["EWMA", "Moving_Mean", "ewma"] {
            let module = module.replace("NAME", name);
            assert_eq!(rebuilt(&module, &module.replace("0.5", "0.25")), ["f"], "{name}");
        }
    }

    #[test]
    fn the_order_of_items_does_not_matter() {
        let reversed = Vec::from_iter(ITEMS.into_iter().rev());
        assert_eq!(rebuilt(&ITEMS.join("\n"), &reversed.join("\n\n")), [""; 0]);
    }

    #[test]
    fn an_impl_comes_with_its_type_wherever_it_is_written() {
        let module = ITEMS.join("\n").replace("+ 22", "+ Pair(22).halved() + -Pair(1)");
        for (old, new) in [("/ STEP", "* STEP"), ("= 2;", "= 4;"), ("77", "78")] {
            assert!(rebuilt(&module, &module.replace(old, new)).contains(&"local".into()), "{new}");
        }
    }
}
