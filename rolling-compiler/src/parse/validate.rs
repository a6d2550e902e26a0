//! Finds what a rolling function may not do, and says what to do instead. Ordinary mistakes are left to the compiler.

use quote::ToTokens;
use rolling_core::internal::MAX_RESULTS;
use rolling_kernels::{MAX_PARAMS, ParamKind};
use syn::visit::{self, Visit};
use syn::{Error, GenericParam, Generics, Item, Type};

use super::output::{BAD_FIELD, as_output, outputs_among, value_type};
use super::{Function, Unit, contents, is_cfg_test, named_type, result_fields, ungrouped};
use crate::analyse::names::{INTEGERS, is_conditional, is_primitive, word, words};

/// The modules of `std` that are `core`'s, apart from those named after a number's type.
const CORE_MODULES: &str = "array borrow cell char clone cmp convert default fmt hint iter marker mem num ops option primitive result slice str";

/// The longest tuple that implements `Output`.
const MAX_TUPLE_PARTS: usize = 12;

const ALLOCATION: &str =
    "a rolling function cannot allocate; use an array, or collect into a `Scratch<T, N>`, which holds up to `N` values";
const INPUT_OUTPUT: &str =
    "a rolling function cannot do I/O; return the value as another result, or pass it in as a parameter";
pub const MUTABLE_STATIC: &str =
    "rows run at once, so a rolling function cannot keep state in a static; use a local variable or a parameter";

pub enum Mistakes {
    /// With these, not even `apply` can be declared.
    InSignature(Vec<Error>),
    InBody(Vec<Error>),
}

/// With `trusts_names`, a type in a signature whose name is not known is taken for an alias that would do.
pub fn validate(unit: &Unit, trusts_names: bool) -> Result<(), Mistakes> {
    let aliases =
        contents(&unit.item).iter().filter_map(|item| if let Item::Type(alias) = item { Some(alias) } else { None });
    let aliases = aliases.chain(&unit.aliases).map(|alias| alias.ident.to_string()).collect();
    let mut checker = Checker { aliases, outputs: unit.outputs.clone(), trusts_names, ..Checker::default() };
    checker.errors.extend(outputs_among(contents(&unit.item)).iter().filter_map(|output| result_fields(output).err()));
    unit.functions.iter().for_each(|function| checker.signature(function));
    if !checker.errors.is_empty() {
        return Err(Mistakes::InSignature(checker.errors));
    }
    let errors = refusals(&unit.item);
    if errors.is_empty() { Ok(()) } else { Err(Mistakes::InBody(errors)) }
}

/// Whatever this code does that a GPU cannot.
pub fn refusals(item: &Item) -> Vec<Error> {
    let mut checker = Checker::default();
    checker.visit_item(item);
    checker.errors
}

#[derive(Default)]
struct Checker {
    errors: Vec<Error>,
    /// The names of aliases, which may stand for anything.
    aliases: Vec<String>,
    outputs: Vec<syn::DeriveInput>,
    trusts_names: bool,
    allocates: bool,
}

impl Checker {
    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.errors.push(Error::new_spanned(tokens, message));
    }

    fn refuse_type(&mut self, ty: &Type, message: &str) {
        self.refuse(ty, format!("{message}{}", alias_advice(ty)));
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
            if words(&param.ty).iter().any(|word| word == "static") {
                self.refuse(&param.ty, "an argument lives only as long as the call; leave `'static` out");
            }
            if self.is_element(&function.item.sig.generics, &param.element) {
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
                "a rolling function needs a column: add a `Window<T>` or `Masked<T>` parameter, or mark it `#[rolling_helper]`",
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
            } else if let Some(ty) = instance.iter().find(|ty| !self.is_element(&function.item.sig.generics, ty)) {
                self.refuse_type(ty, "the listed types must be numbers, `bool`, `Date` or `Timestamp`");
            }
        }
    }

    fn is_element(&self, generics: &Generics, ty: &Type) -> bool {
        let (Type::Path(path), Some((name, _))) = (ungrouped(ty), named_type(ty)) else { return false };
        let first = &path.path.segments[0].ident;
        let is_generic = path.qself.is_some() || generics.type_params().any(|param| param.ident == *first);
        let name = word(name);
        let is_listed = INTEGERS.contains(&&*name) || matches!(&*name, "bool" | "f32" | "f64" | "Date" | "Timestamp");
        is_generic || is_listed || self.aliases.contains(&name) || self.trusts_names && may_be_alias(ty).is_some()
    }

    /// Counts the columns of a return type.
    fn results(&mut self, function: &Function, ty: &Type) -> usize {
        match (ungrouped(ty), named_type(ty)) {
            (Type::Tuple(tuple), _) if tuple.elems.len() > MAX_TUPLE_PARTS => {
                self.refuse(
                    ty,
                    format!("a tuple has at most {MAX_TUPLE_PARTS} parts; return a struct with `#[derive(Output)]`"),
                );
                0
            }
            (Type::Tuple(tuple), _) if !tuple.elems.is_empty() => {
                tuple.elems.iter().map(|part| self.results(function, part)).sum()
            }
            (_, Some((name, Some(inner)))) if name == "Option" || name == "Masked" => self.results(function, inner),
            (_, Some((name, _))) if let Some(output) = self.outputs.iter().find(|output| output.ident == *name) => {
                self.fields(&output.clone(), ty)
            }
            _ if self.is_element(&function.item.sig.generics, ty) => 1,
            _ => {
                let message = match may_be_alias(ty) {
                    Some(name) => format!(
                        "to return `{name}`, mark it `#[rolling_helper]`; a struct also needs `#[derive(Output)]`"
                    ),
                    None => "return a number, `bool` or time, an `Option` or `Masked` of one, or a tuple or a struct \
                             of those"
                        .into(),
                };
                self.refuse(ty, message);
                0
            }
        }
    }

    /// Counts the columns of a struct that is `returned`. Its derive reports the mistakes that can be seen in it alone.
    fn fields(&mut self, output: &syn::DeriveInput, returned: &Type) -> usize {
        let fields = result_fields(output).unwrap_or_default();
        if let Some(field) = fields.iter().find(|field| !self.is_element(&output.generics, value_type(field.ty))) {
            let message = format!("in `{}`: {BAD_FIELD}{}", field.name, alias_advice(value_type(field.ty)));
            self.refuse(returned, message);
        }
        fields.len()
    }

    fn std_module(&mut self, module: &syn::Ident, tokens: impl ToTokens) {
        match module.to_string().as_str() {
            name if is_primitive(name) || CORE_MODULES.split(' ').any(|module| module == name) => {}
            "vec" | "boxed" | "string" | "collections" | "rc" => self.refuse_allocation(tokens),
            "io" | "fs" | "net" | "env" | "process" => self.refuse(tokens, INPUT_OUTPUT),
            name => self.refuse(
                tokens,
                format!("`std::{name}` does not exist on a GPU; compute the value outside and pass it as a parameter"),
            ),
        }
    }
}

/// The name of a type that is not known, and so may be an alias of one that would do.
pub fn may_be_alias(ty: &Type) -> Option<&syn::Ident> {
    named_type(ty).map(|(name, _)| name).filter(|name| !is_one_of(name, &["String", "Vec", "char", "str", "Option"]))
}

fn alias_advice(ty: &Type) -> String {
    may_be_alias(ty).map(|name| format!(". If `{name}` is an alias, mark it `#[rolling_helper]`")).unwrap_or_default()
}

fn is_one_of(ident: &syn::Ident, names: &[&str]) -> bool {
    names.iter().any(|name| ident == name)
}

impl Visit<'_> for Checker {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        // Unit tests never reach the device.
        if !module.attrs.iter().any(is_cfg_test) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item(&mut self, item: &Item) {
        // A derive is not shown the fields that are configured out, so it cannot refuse them.
        if let Some(syn::Data::Struct(output)) = as_output(item).map(|output| output.data)
            && let Some(field) = output.fields.iter().find(is_conditional)
        {
            self.refuse(&field.ident, "a field of a result cannot have a `cfg`; declare a struct for each case");
        }
        visit::visit_item(self, item);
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
