//! What the names in a marked item can mean. The macro sees tokens and no types, so before it trusts a name it must
//! know that nothing in the item has given that name another meaning.

mod imports;
mod outside;
mod survey;

pub use imports::Imports;
pub use outside::Outside;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
pub use survey::Survey;
use syn::Item;
use syn::ext::IdentExt;

pub const INTEGERS: &[&str] = &["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"];

pub fn is_primitive(name: &str) -> bool {
    INTEGERS.contains(&name) || matches!(name, "f32" | "f64" | "bool" | "char" | "str")
}

/// An identifier's text. `r#w` and `w` are one name.
pub fn word(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// The tokens in order, with each group followed by its contents.
pub fn flattened(tokens: TokenStream) -> Vec<TokenTree> {
    let with_contents = |token: TokenTree| {
        let contents = if let TokenTree::Group(group) = &token { flattened(group.stream()) } else { Vec::new() };
        std::iter::once(token).chain(contents)
    };
    tokens.into_iter().flat_map(with_contents).collect()
}

/// Every identifier and keyword in some code.
pub fn words(code: &impl ToTokens) -> Vec<String> {
    let text = |token| if let TokenTree::Ident(ident) = token { Some(word(&ident)) } else { None };
    flattened(code.to_token_stream()).into_iter().filter_map(text).collect()
}

/// Whether an attribute in front of this code could configure it out.
pub fn is_conditional(code: &impl ToTokens) -> bool {
    let mut tokens = code.to_token_stream().into_iter();
    while let (Some(TokenTree::Punct(hash)), Some(TokenTree::Group(attribute))) = (tokens.next(), tokens.next())
        && hash.as_char() == '#'
    {
        if words(&attribute).iter().any(|word| word == "cfg") {
            return true;
        }
    }
    false
}

/// The name that an item declares. A `use` may declare many; see [`Imports`].
pub fn item_name(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::ExternCrate(item) => Some(item.rename.as_ref().map_or(&item.ident, |(_, name)| name)),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Mod(item) => Some(&item.ident),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

pub fn items_of(statements: &[syn::Stmt]) -> Vec<&Item> {
    statements.iter().filter_map(|line| if let syn::Stmt::Item(item) = line { Some(item) } else { None }).collect()
}

pub fn last_word(path: &syn::Path) -> String {
    path.segments.last().map(|last| word(&last.ident)).unwrap_or_default()
}
