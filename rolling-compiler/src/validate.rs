//! Finds what a rolling function may not do, and says what to do instead. Ordinary mistakes are left to the compiler.

use quote::ToTokens;
use rolling_core::internal::MAX_RESULTS;
use rolling_kernels::{MAX_PARAMS, ParamKind};
use syn::visit::{self, Visit};
use syn::{Error, GenericParam, Item, Type};

use crate::parse::{Function, Unit, named_type, ungrouped};

const ELEMENTS: &[&str] = &[
    "bool",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "isize",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "usize",
    "f32",
    "f64",
    "Date",
    "Timestamp",
];

/// The modules of `std` that are `core`'s.
const CORE_MODULES: &[&str] = &[
    "array",
    "borrow",
    "cell",
    "char",
    "clone",
    "cmp",
    "convert",
    "default",
    "f32",
    "f64",
    "fmt",
    "hint",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "isize",
    "iter",
    "marker",
    "mem",
    "num",
    "ops",
    "option",
    "primitive",
    "result",
    "slice",
    "str",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "usize",
];

const ALLOCATION: &str =
    "a rolling function cannot allocate; use an array, or collect into a `Scratch<T, N>`, which holds up to `N` values";
const INPUT_OUTPUT: &str =
    "a rolling function cannot do I/O; return the value as another result, or pass it in as a parameter";
const MUTABLE_STATIC: &str =
    "rows run at once, so a rolling function cannot keep state in a static; use a local variable or a parameter";

pub struct Mistakes {
    pub errors: Vec<Error>,
    /// Whether `apply` could not even be declared.
    pub in_signature: bool,
}

pub fn validate(unit: &Unit) -> Mistakes {
    let mut checker = Checker { errors: Vec::new(), own_names: Vec::new(), allocates: false };
    checker.own_names = unit.shared_items().iter().filter_map(type_name).collect();
    for function in &unit.functions {
        checker.signature(function);
    }
    let in_signature = !checker.errors.is_empty();
    if !in_signature {
        checker.visit_item(&unit.item);
    }
    Mistakes { errors: checker.errors, in_signature }
}

fn type_name(item: &Item) -> Option<String> {
    match item {
        Item::Type(item) => Some(item.ident.to_string()),
        _ => None,
    }
}

struct Checker {
    errors: Vec<Error>,
    /// Aliases, which may stand for anything.
    own_names: Vec<String>,
    allocates: bool,
}

impl Checker {
    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.errors.push(Error::new_spanned(tokens, message));
    }

    /// A name that the macro does not know may be an alias of a type that would do.
    fn refuse_type(&mut self, ty: &Type, message: &str) {
        let advice = match named_type(ty) {
            Some((name, _)) if !["String", "Vec", "char", "str", "Option"].iter().any(|known| name == known) => {
                format!(
                    ". If `{name}` is an alias, write the type out, or put it with the function in a `#[rolling_udf] mod`"
                )
            }
            _ => String::new(),
        };
        self.refuse(ty, format!("{message}{advice}"));
    }

    /// One vector is usually named more than once, and is one mistake.
    fn refuse_allocation(&mut self, tokens: impl ToTokens) {
        if !std::mem::replace(&mut self.allocates, true) {
            self.refuse(tokens, ALLOCATION);
        }
    }

    fn signature(&mut self, function: &Function) {
        let signature = &function.item.sig;
        if let Some(token) = &signature.asyncness {
            self.refuse(
                token,
                "a rolling function cannot be `async`; remove it, and enqueue the call so as not to wait",
            );
        }
        if let syn::Safety::Unsafe(token) = &signature.safety {
            self.refuse(token, "`apply` is safe, so a rolling function cannot be `unsafe`; use a block inside it");
        }
        self.generics(function);
        if function.params.len() > MAX_PARAMS {
            self.refuse(
                &signature.inputs,
                format!("a rolling function takes at most {MAX_PARAMS} parameters; pass numbers as a slice"),
            );
        }
        let errors_before = self.errors.len();
        for param in &function.params {
            if crate::names::words(&param.ty).iter().any(|word| word == "static") {
                self.refuse(&param.ty, "an argument lives only as long as the call; leave `'static` out");
            }
            if self.is_element(function, &param.element) {
                continue;
            }
            let message = match param.kind {
                ParamKind::Scalar => {
                    "a parameter must be a `Window<T>`, a `Masked<T>`, a slice `&[T]`, or a number, `bool` or time"
                }
                _ => "the values must be numbers, `bool`, `Date` or `Timestamp`; text can only be a group key",
            };
            self.refuse_type(&param.element, message);
        }
        if self.errors.len() == errors_before && !function.params.iter().any(|param| param.kind.is_column()) {
            self.refuse(
                &signature.ident,
                "a rolling function needs a column: add a `Window<T>` or `Masked<T>` parameter",
            );
        }
        match &signature.output {
            syn::ReturnType::Default => {
                self.refuse(&signature.ident, "a rolling function must return a value; add `-> T`")
            }
            syn::ReturnType::Type(_, output) if self.results(function, output) > MAX_RESULTS => {
                self.refuse(output, format!("a rolling function has at most {MAX_RESULTS} results; split it in two"));
            }
            syn::ReturnType::Type(..) => {}
        }
    }

    fn generics(&mut self, function: &Function) {
        let generics = &function.item.sig.generics;
        for param in &generics.params {
            match param {
                GenericParam::Type(_) => {}
                GenericParam::Lifetime(_) => self.refuse(param, "leave lifetimes out: write `Window<T>` and `&[T]`"),
                GenericParam::Const(_) => {
                    self.refuse(param, "use a `const` item, or a parameter, instead of a const generic")
                }
            }
        }
        let count = generics.type_params().count();
        if count > 0 && function.listed.is_empty() {
            self.refuse(generics, "list the types to build this for, as in `#[rolling_udf(types(f32, f64))]`");
        }
        for (listed, instance) in function.listed.iter().zip(function.instances()) {
            if instance.len() != count {
                self.refuse(
                    listed,
                    format!("the function has {count} type parameters; list a tuple for more than one"),
                );
            } else if let Some(ty) = instance.iter().find(|ty| !self.is_element(function, ty)) {
                self.refuse_type(ty, "the listed types must be numbers, `bool`, `Date` or `Timestamp`");
            }
        }
    }

    fn is_element(&self, function: &Function, ty: &Type) -> bool {
        let (Type::Path(path), Some((name, _))) = (ungrouped(ty), named_type(ty)) else { return false };
        let first = &path.path.segments[0].ident;
        let is_generic =
            path.qself.is_some() || function.item.sig.generics.type_params().any(|param| param.ident == *first);
        is_generic || ELEMENTS.iter().any(|element| name == element) || self.own_names.contains(&name.to_string())
    }

    /// Counts the columns of a return type.
    fn results(&mut self, function: &Function, ty: &Type) -> usize {
        match (ungrouped(ty), named_type(ty)) {
            (Type::Tuple(tuple), _) if !tuple.elems.is_empty() => {
                tuple.elems.iter().map(|part| self.results(function, part)).sum()
            }
            (_, Some((name, Some(inner)))) if name == "Option" || name == "Masked" => self.results(function, inner),
            _ if self.is_element(function, ty) => 1,
            _ => {
                self.refuse_type(
                    ty,
                    "return a number, `bool` or time, an `Option` or `Masked` of one, or a tuple of those",
                );
                0
            }
        }
    }

    fn std_module(&mut self, module: &syn::Ident, tokens: impl ToTokens) {
        match module.to_string().as_str() {
            name if CORE_MODULES.contains(&name) => {}
            "vec" | "boxed" | "string" | "collections" | "rc" => self.refuse_allocation(tokens),
            "io" | "fs" | "net" | "env" | "process" => self.refuse(tokens, INPUT_OUTPUT),
            name => self.refuse(
                tokens,
                format!("`std::{name}` does not exist on a GPU; compute the value outside and pass it as a parameter"),
            ),
        }
    }
}

fn is_one_of(ident: &syn::Ident, names: &[&str]) -> bool {
    names.iter().any(|name| ident == name)
}

impl Visit<'_> for Checker {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        // Unit tests never reach the device.
        if !module.attrs.iter().any(crate::device::is_cfg_test) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let mut names = path.segments.iter().map(|segment| &segment.ident);
        match (names.next(), names.next()) {
            (Some(first), Some(module)) if first == "std" => self.std_module(module, path),
            (Some(first), _) if is_one_of(first, &["Vec", "Box", "String"]) => self.refuse_allocation(first),
            _ => visit::visit_path(self, path),
        }
    }

    fn visit_use_path(&mut self, path: &syn::UsePath) {
        match &*path.tree {
            syn::UseTree::Path(syn::UsePath { ident, .. }) | syn::UseTree::Name(syn::UseName { ident })
                if path.ident == "std" =>
            {
                self.std_module(ident, path);
            }
            _ => {}
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let Some(name) = call.path.segments.last().map(|segment| &segment.ident) else { return };
        if is_one_of(name, &["vec", "format"]) {
            self.refuse_allocation(&call.path);
        } else if is_one_of(name, &["print", "println", "eprint", "eprintln", "dbg"]) {
            self.refuse(&call.path, INPUT_OUTPUT);
        } else if is_one_of(name, &["thread_local"]) {
            self.refuse(&call.path, MUTABLE_STATIC);
        } else if is_one_of(
            name,
            &["include", "include_str", "include_bytes", "env", "option_env", "file", "line", "column"],
        ) {
            self.refuse(
                &call.path,
                format!("`{name}!` would differ in the GPU's build; pass its value as a parameter"),
            );
        }
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        let is_atomic = named_type(&item.ty).is_some_and(|(name, _)| name.to_string().starts_with("Atomic"));
        if is_atomic || matches!(item.mutability, syn::StaticMutability::Mut(_)) {
            self.refuse(&item.ident, MUTABLE_STATIC);
        } else {
            visit::visit_item_static(self, item);
        }
    }

    fn visit_expr_async(&mut self, block: &syn::ExprAsync) {
        self.refuse(block.async_token, "a rolling function cannot use `async`; write the code directly");
    }
}
