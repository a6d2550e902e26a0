//! Tokens to a [`Unit`]: the marked item, and the signature of each rolling function in it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use rolling_kernels::ParamKind;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Ident, Item, ItemFn, ItemType, Meta, Pat, PathArguments, Result,
    Token, Type,
};

/// What one `#[rolling_udf]` covers: a function, or a module with functions and the code that they share.
pub struct Unit {
    /// Without the inner `#[rolling_udf]` marks.
    pub item: Item,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub item: ItemFn,
    pub params: Vec<Param>,
    /// The lists of types to build a generic function for.
    pub listed: Vec<Type>,
}

pub struct Param {
    pub kind: ParamKind,
    pub pattern: Pat,
    /// The name in `apply`.
    pub name: Ident,
    /// With an alias of the module written out.
    pub ty: Type,
    /// The `T` of `Window<T>`, `Masked<T>` or `&[T]`, or else the whole type.
    pub element: Type,
}

impl Unit {
    pub fn new(arguments: TokenStream, item: TokenStream) -> Result<Self> {
        let mut item: Item = syn::parse2(item)?;
        crate::hygiene::keep_precedence(&mut item);
        let functions = match &mut item {
            Item::Fn(function) => vec![Function::new(arguments, function.clone(), &[])?],
            Item::Mod(syn::ItemMod { content: Some((_, items)), ident, .. }) => {
                if !arguments.is_empty() {
                    return Err(Error::new_spanned(
                        arguments,
                        "list types on each generic function, not on the module",
                    ));
                }
                let (mut functions, aliases) = (Vec::new(), aliases(items));
                for item in items {
                    if let Item::Fn(function) = item
                        && let Some(arguments) = take_mark(&mut function.attrs)
                    {
                        functions.push(Function::new(arguments, function.clone(), &aliases)?);
                    }
                }
                if functions.is_empty() {
                    return Err(Error::new_spanned(ident, "mark this module's rolling functions `#[rolling_udf]` too"));
                }
                functions
            }
            other => return Err(Error::new_spanned(other, "`#[rolling_udf]` goes on a function or an inline module")),
        };
        Ok(Self { item, functions })
    }

    /// The same unit, with no two locals that only hygiene tells apart.
    pub fn with_separate_locals(&self) -> Self {
        let mut item = self.item.clone();
        crate::hygiene::separate_locals(&mut item);
        let aliases = aliases(self.shared_items());
        let functions = self.functions.iter().map(|function| {
            let mut renamed = Item::Fn(function.item.clone());
            crate::hygiene::separate_locals(&mut renamed);
            let Item::Fn(item) = renamed else { unreachable!("renaming keeps a function a function") };
            let inputs = item.sig.inputs.iter().enumerate();
            let params = inputs.filter_map(|(index, input)| Param::new(index, input, &aliases).ok()).collect();
            Function { params, listed: function.listed.clone(), item }
        });
        Self { item, functions: functions.collect() }
    }

    /// The items that the functions can name.
    pub fn shared_items(&self) -> &[Item] {
        match &self.item {
            Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => items,
            _ => &[],
        }
    }
}

fn aliases(items: &[Item]) -> Vec<ItemType> {
    let aliases = items.iter().filter_map(|item| if let Item::Type(alias) = item { Some(alias) } else { None });
    aliases.filter(|alias| !crate::names::is_conditional(alias)).cloned().collect()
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

fn take_mark(attributes: &mut Vec<Attribute>) -> Option<TokenStream> {
    let is_mark =
        |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "rolling_udf");
    match attributes.remove(attributes.iter().position(is_mark)?).meta {
        Meta::Path(_) => Some(TokenStream::new()),
        Meta::List(list) => Some(list.tokens),
        Meta::NameValue(pair) => Some(pair.value.into_token_stream()),
    }
}

impl Function {
    fn new(arguments: TokenStream, item: ItemFn, aliases: &[ItemType]) -> Result<Self> {
        let mut listed = Vec::new();
        let parser = syn::meta::parser(|meta| {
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
        Ok(Self { params: params.collect::<Result<_>>()?, listed, item })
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
        Ok(Self { kind, pattern: (*input.pat).clone(), name, ty: ty.clone(), element: element.clone() })
    }
}

/// Sees through parentheses, and the invisible ones that `macro_rules!` adds.
pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => ungrouped(elem),
        _ => ty,
    }
}

/// A path's last name, and its first type argument.
pub fn named_type(ty: &Type) -> Option<(&Ident, Option<&Type>)> {
    let Type::Path(path) = ungrouped(ty) else { return None };
    let last = path.path.segments.last()?;
    Some((&last.ident, type_arguments(last).next()))
}

pub fn type_arguments(segment: &syn::PathSegment) -> impl Iterator<Item = &Type> {
    let list = if let PathArguments::AngleBracketed(list) = &segment.arguments { Some(&list.args) } else { None };
    list.into_iter().flatten().filter_map(|given| if let GenericArgument::Type(ty) = given { Some(ty) } else { None })
}

/// Sees through parentheses, and the invisible ones that `macro_rules!` adds.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => bare(expr),
        _ => expr,
    }
}

/// Whether this is `+=` or one of its kin.
pub fn is_assignment(operator: &syn::BinOp) -> bool {
    let text = operator.to_token_stream().to_string();
    text.ends_with('=') && !matches!(text.as_str(), "==" | "!=" | "<=" | ">=")
}
