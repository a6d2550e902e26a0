//! The first phase: turns tokens into a [`Unit`], which is the marked item with the signature of each rolling function in
//! it, and refuses what a GPU cannot do.

mod closure;
pub mod hygiene;
mod output;
mod syntax;
mod validate;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident};
use rolling_kernels::ParamKind;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, FnArg, Ident, Item, ItemFn, ItemType, Meta, Pat, Result, Token, Type};

pub use self::closure::Closure;
pub use self::output::{ResultField, result_fields, take_output_derive};
pub use self::syntax::*;
pub use self::validate::{MUTABLE_STATIC, Mistakes, refusals, validate};

/// The attributes that put an item within reach of the GPU's build: a rolling function's, and a helper's.
pub const MARKS: [&str; 2] = ["rolling_udf", "rolling_helper"];

/// What one `#[rolling_udf]` covers: a function, or a module with functions and the code that they use.
pub struct Unit {
    /// Without the inner `#[rolling_udf]` marks.
    pub item: Item,
    pub functions: Vec<Function>,
    /// The type aliases that its signatures can use.
    pub aliases: Vec<ItemType>,
    /// The structs that its functions can return.
    pub outputs: Vec<syn::DeriveInput>,
    /// The item's name, which tells where in its crate it stands.
    pub site: Span,
}

pub struct Function {
    pub item: ItemFn,
    pub params: Vec<Param>,
    /// The lists of types to build a generic function for.
    pub listed: Vec<Type>,
    /// Listed types that get no kernels of their own, each with the type whose kernels stand in for it.
    pub stand_ins: Vec<(Type, Type)>,
}

pub struct Param {
    pub kind: ParamKind,
    pub pattern: Pat,
    /// The name in `apply`.
    pub name: Ident,
    /// With any alias written out.
    pub ty: Type,
    /// The `T` of `Window<T>`, `Masked<T>` or `&[T]`, or else the whole type.
    pub element: Type,
}

impl Unit {
    pub fn new(arguments: TokenStream, mut item: Item) -> Result<Self> {
        hygiene::keep_precedence(&mut item);
        let aliases = aliases_among(contents(&item));
        let (functions, site) = match &mut item {
            Item::Fn(function) => (vec![Function::new(arguments, function.clone(), &[])?], function.sig.ident.span()),
            Item::Mod(_) if !arguments.is_empty() => {
                return Err(Error::new_spanned(arguments, "list types on each generic function, not on the module"));
            }
            Item::Mod(syn::ItemMod { content: Some((_, items)), ident, .. }) => {
                let mut functions = Vec::new();
                for item in items {
                    if let Item::Fn(function) = item
                        && let Some(arguments) = take_mark(&mut function.attrs)
                    {
                        functions.push(Function::new(arguments, function.clone(), &aliases)?);
                    }
                }
                if functions.is_empty() {
                    let advice =
                        "mark this module's rolling functions `#[rolling_udf]` too, or mark it `#[rolling_helper]`";
                    return Err(Error::new_spanned(ident, advice));
                }
                (functions, ident.span())
            }
            other => {
                let advice =
                    "`#[rolling_udf]` goes on a function or an inline module; mark what they use `#[rolling_helper]`";
                return Err(Error::new_spanned(other, advice));
            }
        };
        let outputs = output::outputs_among(contents(&item));
        Ok(Self { item, functions, aliases, outputs, site })
    }

    /// Reads the signatures again, knowing the aliases and the structs among these `helpers` too.
    pub fn add_helpers(&mut self, helpers: &[Item]) {
        self.outputs.extend(output::outputs_among(helpers));
        self.aliases.extend(aliases_among(helpers));
        self.functions = self.functions.iter().map(|old| old.with_item(old.item.clone(), &self.aliases)).collect();
    }

    /// The same unit, with no two local variables that only `macro_rules!` can tell apart.
    pub fn with_separate_locals(&self) -> Self {
        let mut item = self.item.clone();
        // Each item is renamed by itself, so that its new names do not depend on its neighbours.
        match &mut item {
            Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
                items.iter_mut().for_each(hygiene::separate_locals)
            }
            function => hygiene::separate_locals(function),
        }
        let functions = self.functions.iter().map(|function| {
            let mut renamed = Item::Fn(function.item.clone());
            hygiene::separate_locals(&mut renamed);
            let Item::Fn(renamed) = renamed else { unreachable!("renaming keeps a function a function") };
            function.with_item(renamed, &self.aliases)
        });
        let (aliases, outputs) = (self.aliases.clone(), self.outputs.clone());
        Self { item, functions: functions.collect(), aliases, outputs, site: self.site }
    }
}

/// The `item`, with a use of the types that these functions list, since `types(..)` may be all that names an alias.
pub fn with_listed_types(item: &Item, functions: &[Function]) -> Item {
    let (mut item, listed) = (item.clone(), functions.iter().flat_map(|function| &function.listed));
    let uses = listed.map(|ty| -> Item { syn::parse_quote!(const _: #ty = ();) });
    match &mut item {
        Item::Fn(function) => function.block.stmts.extend(uses.map(syn::Stmt::Item)),
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => items.extend(uses),
        _ => {}
    }
    item
}

fn aliases_among(items: &[Item]) -> Vec<ItemType> {
    let aliases = items.iter().filter_map(|item| if let Item::Type(alias) = item { Some(alias) } else { None });
    aliases.filter(|alias| !crate::analyse::names::is_conditional(alias)).cloned().collect()
}

/// Writes out a type whose outermost name is one of the `aliases`.
fn without_alias(ty: &Type, aliases: &[ItemType]) -> Type {
    struct Substitution<'a>(Vec<(&'a Ident, &'a Type)>);

    impl VisitMut for Substitution<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match self.0.iter().find(|(param, _)| matches!(&ty, Type::Path(name) if name.path.is_ident(*param))) {
                Some((_, argument)) => *ty = (*argument).clone(),
                None => syn::visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let Type::Path(syn::TypePath { qself: None, path, .. }) = ungrouped(ty) else { return ty.clone() };
    let is_named = |alias: &ItemType| path.segments.len() == 1 && path.segments[0].ident == alias.ident;
    let Some(index) = aliases.iter().position(is_named) else { return ty.clone() };
    let params = aliases[index].generics.type_params().map(|param| &param.ident);
    let mut written_out = (*aliases[index].ty).clone();
    Substitution(params.zip(type_arguments(&path.segments[0])).collect()).visit_type_mut(&mut written_out);
    // An alias is used once, so a cycle of them ends.
    without_alias(&written_out, &[&aliases[..index], &aliases[index + 1..]].concat())
}

pub fn is_mark(attribute: &Attribute, mark: &str) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == mark)
}

/// Removes a `#[rolling_udf]`, and gives its arguments.
pub fn take_mark(attributes: &mut Vec<Attribute>) -> Option<TokenStream> {
    match attributes.remove(attributes.iter().position(|attribute| is_mark(attribute, MARKS[0]))?).meta {
        Meta::Path(_) => Some(TokenStream::new()),
        Meta::List(list) => Some(list.tokens),
        Meta::NameValue(pair) => Some(pair.value.into_token_stream()),
    }
}

impl Function {
    fn new(arguments: TokenStream, item: ItemFn, aliases: &[ItemType]) -> Result<Self> {
        let (mut listed, mut stand_ins) = (Vec::new(), Vec::new());
        let parser = syn::meta::parser(|meta| {
            // Only the built-in statistics use this, since whether it keeps a function's results is not checked.
            if meta.path.is_ident("__stand_ins") {
                return meta.parse_nested_meta(|pair| {
                    let path = &pair.path;
                    stand_ins.push((syn::parse_quote!(#path), pair.value()?.parse()?));
                    Ok(())
                });
            }
            if !meta.path.is_ident("types") {
                return Err(meta.error("the only option is `types(..)`, as in `#[rolling_udf(types(f32, f64))]`"));
            }
            let list;
            syn::parenthesized!(list in meta.input);
            listed.extend(Punctuated::<Type, Token![,]>::parse_terminated(&list)?);
            Ok(())
        });
        parser.parse2(arguments)?;
        let params = item.sig.inputs.iter().enumerate().map(|(index, input)| Param::new(index, input, aliases));
        Ok(Self { params: params.collect::<Result<_>>()?, listed, stand_ins, item })
    }

    /// This function, with its parameters read from `item`, which has the same kinds of them.
    fn with_item(&self, item: ItemFn, aliases: &[ItemType]) -> Self {
        let inputs = item.sig.inputs.iter().enumerate();
        let params = inputs.filter_map(|(index, input)| Param::new(index, input, aliases).ok()).collect();
        Self { params, listed: self.listed.clone(), stand_ins: self.stand_ins.clone(), item }
    }

    pub fn has_window(&self) -> bool {
        self.params.iter().any(|param| param.kind == ParamKind::Window)
    }

    pub fn output(&self) -> Type {
        match &self.item.sig.output {
            syn::ReturnType::Type(_, output) => (**output).clone(),
            syn::ReturnType::Default => syn::parse_quote!(()),
        }
    }

    /// The type arguments of each build. A function that is not generic has one, with none.
    pub fn instances(&self) -> Vec<Vec<Type>> {
        let arguments = |listed: &Type| match ungrouped(listed) {
            Type::Tuple(tuple) => tuple.elems.iter().cloned().collect(),
            single => vec![single.clone()],
        };
        if self.listed.is_empty() { vec![Vec::new()] } else { self.listed.iter().map(arguments).collect() }
    }

    /// The instances that have kernels of their own.
    pub fn built_instances(&self) -> Vec<Vec<Type>> {
        self.instances().into_iter().filter(|instance| self.stand_in(instance).is_none()).collect()
    }

    /// Each of the other instances, with the type whose kernels run it.
    pub fn stood_in_instances(&self) -> impl Iterator<Item = (Vec<Type>, &Type)> {
        self.instances().into_iter().filter_map(|instance| self.stand_in(&instance).map(|other| (instance, other)))
    }

    fn stand_in(&self, instance: &[Type]) -> Option<&Type> {
        let name = |ty: &Type| ungrouped(ty).to_token_stream().to_string();
        self.stand_ins.iter().find(|(own, _)| instance.iter().map(name).eq([name(own)])).map(|(_, other)| other)
    }
}

impl Param {
    fn new(index: usize, input: &FnArg, aliases: &[ItemType]) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a rolling function cannot take `self`; make it a free function"));
        };
        let ty = &without_alias(&input.ty, aliases);
        let (kind, element) = match (ungrouped(ty), named_type(ty)) {
            (_, Some((name, Some(element)))) if name == "Window" => (ParamKind::Window, element),
            (_, Some((name, Some(element)))) if name == "Masked" => (ParamKind::Current, element),
            (Type::Reference(reference), _) if reference.mutability.is_none() => match ungrouped(&reference.elem) {
                Type::Slice(slice) => (ParamKind::Slice, &*slice.elem),
                _ => (ParamKind::Scalar, ty),
            },
            _ => (ParamKind::Scalar, ty),
        };
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument_{index}"),
        };
        Ok(Self { kind, pattern: (*input.pat).clone(), name, ty: ty.clone(), element: without_alias(element, aliases) })
    }
}
