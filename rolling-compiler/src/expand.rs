//! Writes the code that stands beside each function: its `Udf` implementation, its device code, and `apply`.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use rolling_kernels::ParamKind;
use syn::{Generics, Item, parse_quote};

use crate::device::{self, BuildError, DeviceSource};
use crate::lower::{Lowered, lower, nth};
use crate::names::{Outside, Survey};
use crate::parse::{Function, Unit};
use crate::validate::validate;

pub fn expand(unit: Unit) -> TokenStream {
    let mistakes = validate(&unit);
    let mut errors: Vec<TokenStream> = mistakes.errors.iter().map(syn::Error::to_compile_error).collect();
    let beside = if mistakes.in_signature {
        unusable(&unit.functions, &errors.remove(0))
    } else if errors.is_empty() {
        compile(&unit)
    } else {
        unit.functions.iter().map(stub).collect()
    };
    let mut item = unit.item;
    // std has unstable methods under the names of `Float::erf` and its kin.
    let allow = parse_quote!(#[allow(unstable_name_collisions)]);
    match &mut item {
        Item::Fn(function) => {
            function.attrs.push(allow);
            // It has been refused, and would add errors of its own.
            function.sig.asyncness = None;
        }
        Item::Mod(module) => module.attrs.push(allow),
        _ => {}
    }
    let expanded = with_beside(item, beside);
    quote!(#(#errors)* #expanded)
}

/// Puts `beside` in the same scope as the unit's functions.
fn with_beside(mut item: Item, beside: TokenStream) -> TokenStream {
    if let Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = &mut item {
        items.push(Item::Verbatim(beside));
        return item.into_token_stream();
    }
    quote!(#item #beside)
}

fn compile(unit: &Unit) -> TokenStream {
    let separated = unit.with_separate_locals();
    let mut survey = Survey::of(&unit.item);
    let outside = Outside::of(&unit.item, &survey);
    // The GPU's build refuses any other item from outside. Without it, such an item might have a destructor.
    let (checks, is_open) = (outside.checks(), !cfg!(feature = "gpu") && outside.is_used());
    survey.has_destructors |= is_open;
    let lowered: Vec<Lowered> =
        separated.functions.iter().map(|function| lower(function, separated.shared_items(), &survey)).collect();
    let mut sources = Vec::new();
    for (function, lowered) in separated.functions.iter().zip(&lowered).filter(|_| device::is_wanted()) {
        let (mut item, mut kernel) = (separated.item.clone(), kernel(function, lowered));
        let mut copies = Vec::from_iter(lowered.copies.values().cloned());
        copies.iter_mut().chain([&mut item, &mut kernel]).for_each(device::make_portable);
        for instance in function.instances() {
            let (declaration, conditions) = (kernel_type(function), conditions(function));
            let beside = quote!(#conditions const _: () = { #declaration #kernel ::rolling::device_entries!(__Kernel<#(#instance),*>); }; #(#copies)*);
            sources.push(DeviceSource::new(with_beside(item.clone(), beside)));
        }
    }
    match device::build(&sources) {
        Ok(built) => {
            let mut built = built.into_iter();
            let functions = unit.functions.iter().zip(&separated.functions).zip(&lowered);
            let interfaces = functions.map(|((function, separated), lowered)| {
                interface(function, kernel(separated, lowered), lowered, &mut built)
            });
            let copies: BTreeMap<_, _> = lowered.iter().flat_map(|lowered| &lowered.copies).collect();
            let (copies, checks, lints) = (copies.values(), cfg!(feature = "gpu").then_some(checks), any_lint());
            quote!(#(#interfaces)* #(#[allow(#lints)] #copies)* #checks)
        }
        Err(error) => unit.functions.iter().map(stub).chain([report(unit, error)]).collect(),
    }
}

/// A function that did not build still has an `apply`, so that its callers add no errors.
fn stub(function: &Function) -> TokenStream {
    let lowered = Lowered { body: quote!(::core::unreachable!()), ..Lowered::default() };
    interface(function, kernel(function, &lowered), &lowered, &mut std::iter::empty())
}

/// Where not even `apply` can be declared, a name whose type is an error silences its uses.
fn unusable(functions: &[Function], error: &TokenStream) -> TokenStream {
    let (first, failed) = (functions[0].item.sig.ident.to_token_stream(), quote!([(); #error]));
    let alias = |(index, function): (usize, &Function)| {
        let (visibility, name, ty) =
            (&function.item.vis, &function.item.sig.ident, if index == 0 { &failed } else { &first });
        quote!(#[allow(warnings)] #visibility type #name = #ty;)
    };
    functions.iter().enumerate().map(alias).collect()
}

/// The device's compiler repeats the host's errors. So each of its own is raised by a constant that depends on the
/// functions' bodies, which is evaluated only if the host finds nothing wrong with them.
fn report(unit: &Unit, error: BuildError) -> TokenStream {
    let (span, message) = match error {
        BuildError::Reported => return TokenStream::new(),
        BuildError::Toolchain(message) => return quote!(::core::compile_error!(#message);),
        BuildError::Code(span, message) => (span, message.replace('{', "{{").replace('}', "}}")),
    };
    let mut probes = TokenStream::new();
    let shared =
        unit.shared_items().iter().filter_map(|item| if let Item::Fn(function) = item { Some(function) } else { None });
    for function in shared.chain(unit.functions.iter().map(|function| &function.item)) {
        let (signature, body) = (&function.sig, &function.block);
        let (generics, inputs, output, bounds) =
            (&signature.generics, &signature.inputs, &signature.output, &signature.generics.where_clause);
        let listed = unit.functions.iter().find(|udf| udf.item.sig.ident == signature.ident);
        let types = listed.map_or(Vec::new(), |udf| udf.instances().swap_remove(0));
        if types.len() == generics.params.len() && !inputs.to_token_stream().to_string().contains("impl ") {
            probes.extend(quote!({
                fn probe #generics() -> impl Sized #bounds { let _ = |#inputs| #output #body; }
                ::rolling::generated::depend_on(probe::<#(#types),*>);
            }));
        }
    }
    let panic = quote_spanned!(span=> ::core::panic!(#message));
    quote!(#[allow(warnings)] const _: () = { #probes #panic };)
}

/// The function's `cfg`s, which its companions must share.
fn conditions(function: &Function) -> TokenStream {
    function
        .item
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .map(ToTokens::to_token_stream)
        .collect()
}

fn generics(function: &Function) -> Generics {
    let mut generics = function.item.sig.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::rolling::Element)));
    generics
}

fn kernel_type(function: &Function) -> TokenStream {
    let types: Vec<_> = function.item.sig.generics.type_params().map(|param| &param.ident).collect();
    quote!(pub struct __Kernel<#(#types),*>(::core::marker::PhantomData<(#(#types,)*)>);)
}

/// Copies of the user's code are not linted. The original is, under whatever the user has allowed there.
fn any_lint() -> TokenStream {
    quote! {
        warnings, unused, unstable_name_collisions, arithmetic_overflow, unconditional_panic, overflowing_literals,
        clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
    }
}

fn kernel(function: &Function, lowered: &Lowered) -> Item {
    let Lowered { body, loops, repeats, nests, may_overrun, tables, .. } = lowered;
    let (name, output, generics) = (&function.item.sig.ident, function.output(), generics(function));
    let (impl_generics, types, bounds) = generics.split_for_impl();
    let turbofish = types.as_turbofish();
    let params = function.params.iter().rev().fold(quote!(()), |rest, param| {
        let (kind, element) = (format_ident!("{}Of", format!("{:?}", param.kind)), &param.element);
        quote!((::rolling::generated::#kind<#element>, #rest))
    });
    let arguments = function.params.iter().enumerate().map(|(index, param)| {
        let argument = nth(quote!(__args), index);
        match param.kind {
            ParamKind::Window | ParamKind::Slice => quote!(::rolling::generated::lent(#argument, &__call)),
            ParamKind::Current | ParamKind::Scalar => argument,
        }
    });
    let lints = any_lint();
    parse_quote! {
        #[automatically_derived]
        #[allow(#lints)]
        unsafe impl #impl_generics ::rolling::generated::Udf for __Kernel #types #bounds {
            type Params = #params;
            type Output = #output;
            const LOOPS: &'static [bool] = &[#(#loops),*];
            const REPEATS: bool = #repeats;
            const NESTS: bool = #nests;
            const MAY_OVERRUN: bool = #may_overrun;
            const TABLES: usize = #tables;

            fn reruns() -> &'static ::rolling::generated::Reruns {
                static RERUNS: ::rolling::generated::Reruns = ::rolling::generated::Reruns::new();
                &RERUNS
            }

            #[inline(always)]
            fn as_written(__args: ::rolling::generated::Args<Self>) -> Self::Output {
                let __call = ();
                #name #turbofish(#(#arguments),*)
            }

            #[inline(always)]
            fn lower<__Visitor: ::rolling::generated::Visitor<Self>>(__visitor: __Visitor) -> __Visitor::Result {
                #body
            }
        }
    }
}

/// `built` yields the device code of each instance, or nothing where there is none.
fn interface(
    function: &Function,
    kernel: Item,
    Lowered { notes, hoisted, .. }: &Lowered,
    built: &mut impl Iterator<Item = TokenStream>,
) -> TokenStream {
    let (visibility, name, output) = (&function.item.vis, &function.item.sig.ident, function.output());
    let (conditions, declaration, mut generics) = (conditions(function), kernel_type(function), generics(function));
    let text = name.to_string();
    let (place, params) =
        (device::place(name.span()), Vec::from_iter(function.params.iter().map(|param| param.name.to_string())));
    let notes: Vec<_> = notes
        .iter()
        .map(|(span, reason)| (device::place(*span), reason))
        .map(|(place, reason)| quote!((#place, #reason)))
        .collect();
    let instances = function.instances().into_iter().map(|instance| {
        let device = built.next().unwrap_or_else(|| quote!(::rolling::generated::DeviceCode::NONE));
        quote! {
            unsafe impl ::rolling::generated::Compiled for __Kernel<#(#instance),*> {
                const CODE: &'static ::rolling::generated::Code =
                    &::rolling::generated::Code { name: #text, params: &[#(#params),*], place: #place, file: ::core::file!(), notes: &[#(#notes),*], hoisted: #hoisted, device: #device };
            }
        }
    });
    let instances: TokenStream = instances.collect();

    let types = generics.split_for_impl().1.to_token_stream();
    if !function.listed.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(__Kernel #types: ::rolling::generated::Compiled));
    }
    let (declared, bounds) = (&generics.params, &generics.where_clause);
    let Signature { inputs, names, arguments, windows } = Signature::new(function);
    let turbofish = generics.split_for_impl().1.as_turbofish().to_token_stream();
    let programs =
        function.instances().into_iter().map(|types| quote!(<__Kernel<#(#types),*> as ::rolling::Function>::program()));
    let docs = format!("Runs [`{name}`](fn@{name}) over columns.");
    quote! {
        #conditions
        #[doc = #docs]
        #[allow(non_camel_case_types, dead_code, unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        #visibility enum #name {}

        #conditions
        #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        const _: () = {
            #declaration
            #kernel
            #instances
            impl #name {
                /// Computes the function for every row, and waits for the result.
                pub fn apply<#declared>(#(#names: #inputs),*) -> ::rolling::Result<::rolling::Columns<#output>> #bounds {
                    Self::call #turbofish(#(#names),*).run()
                }

                #[doc(hidden)]
                #[inline]
                pub fn programs() -> ::std::vec::Vec<&'static ::rolling::generated::Program> {
                    ::std::vec![#(#programs),*]
                }

                /// Describes the same call, to explain, adjust or enqueue.
                pub fn call<#declared>(#(#names: #inputs),*) -> ::rolling::Call<__Kernel #types> #bounds {
                    ::rolling::generated::call([#(#arguments),*], #windows)
                }
            }
        };
    }
}

/// The parameters of `apply`.
pub struct Signature {
    pub names: Vec<Ident>,
    pub inputs: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
    windows: TokenStream,
}

impl Signature {
    pub fn new(function: &Function) -> Self {
        let mut signature = Self {
            names: Vec::new(),
            inputs: Vec::new(),
            arguments: Vec::new(),
            windows: quote!(::core::option::Option::None),
        };
        for param in &function.params {
            let (name, element) = (&param.name, &param.element);
            let (input, constructor) = match param.kind {
                ParamKind::Window | ParamKind::Current => (quote!(&::rolling::Column<#element>), quote!(column)),
                ParamKind::Scalar => (quote!(#element), quote!(scalar)),
                ParamKind::Slice => (quote!(&[#element]), quote!(slice)),
            };
            signature.names.push(name.clone());
            signature.inputs.push(input);
            signature.arguments.push(quote!(::rolling::generated::Argument::#constructor(#name)));
        }
        if function.has_window() {
            let rolling = Ident::new("rolling", Span::mixed_site());
            signature.windows = quote!(::core::option::Option::Some(#rolling));
            signature.names.push(rolling);
            signature.inputs.push(quote!(&::rolling::Rolling));
        }
        signature
    }
}

/// The device code that involves no user function: the tasks' kernels, and the routines that every kernel may call.
pub fn device_runtime() -> TokenStream {
    let none = quote!(::rolling::generated::DeviceCode::NONE);
    match device::is_wanted().then(device::build_runtime) {
        Some(Ok(built)) => built,
        None | Some(Err(BuildError::Reported)) => none,
        Some(Err(BuildError::Toolchain(message) | BuildError::Code(_, message))) => {
            quote!(::core::compile_error!(#message))
        }
    }
}
