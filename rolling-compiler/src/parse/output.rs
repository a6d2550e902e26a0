//! Finds the structs that have `#[derive(Output)]`, and checks that each of their fields can be a result column.

use quote::ToTokens;
use rolling_core::internal::MAX_RESULTS;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Fields, GenericParam, Ident, Item, Path, Result, Token, Type, parse_quote};

use super::validate::may_be_alias;
use super::{contents, is_test_module, named_type};
use crate::analyse::names::last_word;

pub const BAD_FIELD: &str =
    "a field of a result is one column; use a number, `bool` or time, or an `Option` or `Masked` of one";

pub struct ResultField<'a> {
    pub name: &'a Ident,
    pub ty: &'a Type,
}

/// If the item derives `Output`, removes that from its derives, and gives the item as a derive sees it.
pub fn take_output_derive(item: &mut Item) -> Option<DeriveInput> {
    let (Item::Struct(syn::ItemStruct { attrs, .. }) | Item::Enum(syn::ItemEnum { attrs, .. })) = item else {
        return None;
    };
    attrs.iter_mut().filter(|attribute| attribute.path().is_ident("derive")).find_map(|attribute| {
        let mut derives =
            Vec::from_iter(attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()?);
        derives.remove(derives.iter().position(|path| last_word(path) == "Output")?);
        *attribute = parse_quote!(#[derive(#(#derives),*)]);
        Some(())
    })?;
    syn::parse2(item.to_token_stream()).ok()
}

/// The item, if it derives `Output`.
pub fn as_output(item: &Item) -> Option<DeriveInput> {
    matches!(item, Item::Struct(_) | Item::Enum(_)).then(|| take_output_derive(&mut item.clone()))?
}

/// Those of the items, and of the items in their modules, that derive `Output`.
pub fn outputs_among(items: &[Item]) -> Vec<DeriveInput> {
    let items = items.iter().filter(|item| !is_test_module(item));
    items.flat_map(|item| as_output(item).into_iter().chain(outputs_among(contents(item)))).collect()
}

/// The fields of a struct that derives `Output`, or its first mistake.
pub fn result_fields(item: &DeriveInput) -> Result<Vec<ResultField<'_>>> {
    let fields = match &item.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => {
            &fields.named
        }
        _ => {
            return Err(Error::new_spanned(
                &item.ident,
                "`Output` needs a struct with named fields, which name its columns",
            ));
        }
    };
    if fields.len() > MAX_RESULTS {
        let message =
            format!("a rolling function has at most {MAX_RESULTS} results, not {}; split it in two", fields.len());
        return Err(Error::new_spanned(&item.ident, message));
    }
    if let Some(param) = item.generics.params.iter().find(|param| !matches!(param, GenericParam::Type(_))) {
        return Err(Error::new_spanned(param, "a result can have type parameters, but no others"));
    }
    // A name that is not known may be an alias. Only a function that returns the struct can look that up.
    if let Some(field) = fields.iter().find(|field| may_be_alias(value_type(&field.ty)).is_none()) {
        return Err(Error::new_spanned(&field.ty, BAD_FIELD));
    }
    Ok(fields.iter().filter_map(|field| Some(ResultField { name: field.ident.as_ref()?, ty: &field.ty })).collect())
}

/// The type inside any `Option` or `Masked`.
pub fn value_type(ty: &Type) -> &Type {
    match named_type(ty) {
        Some((name, Some(inner))) if name == "Option" || name == "Masked" => value_type(inner),
        _ => ty,
    }
}
