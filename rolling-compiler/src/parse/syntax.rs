//! Small questions about syn's trees, which every phase asks.

use syn::{Attribute, BinOp, Expr, GenericArgument, Ident, Item, PathArguments, Type};

/// The items of an inline module. Any other item has none.
pub fn contents(item: &Item) -> &[Item] {
    if let Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item { items } else { &[] }
}

pub fn is_cfg_test(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args::<Ident>().is_ok_and(|condition| condition == "test")
}

/// Unit tests never reach the GPU.
pub fn is_test_module(item: &Item) -> bool {
    matches!(item, Item::Mod(module) if module.attrs.iter().any(is_cfg_test))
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
pub fn is_assignment(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(operator, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(operator, BitXorAssign(_) | BitAndAssign(_) | BitOrAssign(_) | ShlAssign(_) | ShrAssign(_))
}
