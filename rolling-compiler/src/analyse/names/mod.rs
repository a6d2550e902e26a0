//! What the names in a marked item can mean. The macro sees tokens and no types, so before it trusts a name it must
//! know that nothing in the item has given that name another meaning.

mod imports;
mod outside;
mod survey;

use std::collections::HashSet;
use std::sync::LazyLock;

pub use imports::Imports;
pub use outside::{Certainty, Mention, Outside};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
pub use survey::Survey;
use syn::Item;

pub const INTEGERS: &[&str] = &["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"];

/// The crates that the GPU's build always has. Its `std` is `core` under another name.
pub const LIBRARIES: [&str; 3] = ["core", "std", "rolling"];

/// Whether the GPU's build has this name in scope, from our prelude or Rust's.
pub fn is_in_preludes(name: &str) -> bool {
    const PRELUDES: &str = "Cast Date Element Float Masked Microseconds Milliseconds NULL Nanoseconds Number Reduction \
        Scratch Seconds Time Timestamp Window reduce \
        AsMut AsRef Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn FnMut FnOnce From \
        FromIterator Into IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Send Sized Some Sync TryFrom \
        TryInto align_of drop size_of size_of_val \
        assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne matches";
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| PRELUDES.split(' ').collect());
    NAMES.contains(name)
}

pub fn is_built_in(name: &str) -> bool {
    is_in_preludes(name) || is_primitive(name) || LIBRARIES.contains(&name)
}

/// Whether a name that is imported could be a trait's, judging by how it is spelt.
pub fn may_be_trait(name: &str) -> bool {
    let is_constant = name.contains('_') || name.len() > 3 && !name.contains(char::is_lowercase);
    name == "_" || name.starts_with(char::is_uppercase) && !is_constant
}

pub fn is_keyword(ident: &Ident) -> bool {
    syn::parse2::<Ident>(ident.to_token_stream()).is_err()
}

pub fn is_primitive(name: &str) -> bool {
    INTEGERS.contains(&name) || matches!(name, "f32" | "f64" | "bool" | "char" | "str")
}

/// An identifier's text. `r#w` and `w` are one name.
pub fn word(ident: &Ident) -> String {
    let text = ident.to_string();
    text.strip_prefix("r#").map(String::from).unwrap_or(text)
}

/// The tokens in order, with each group followed by its contents.
pub fn flattened(tokens: TokenStream) -> Vec<TokenTree> {
    fn add(tokens: TokenStream, all: &mut Vec<TokenTree>) {
        for token in tokens {
            let contents = if let TokenTree::Group(group) = &token { Some(group.stream()) } else { None };
            all.push(token);
            contents.into_iter().for_each(|contents| add(contents, all));
        }
    }
    let mut all = Vec::new();
    add(tokens, &mut all);
    all
}

/// Every identifier and keyword in some code.
pub fn words(code: &impl ToTokens) -> Vec<String> {
    let text = |token| if let TokenTree::Ident(ident) = token { Some(word(&ident)) } else { None };
    flattened(code.to_token_stream()).into_iter().filter_map(text).collect()
}

/// Whether an attribute in front of this code could configure it out.
pub fn is_conditional(code: &impl ToTokens) -> bool {
    !conditions(code).is_empty()
}

/// The attributes in front of this code that could configure it out.
pub fn conditions(code: &impl ToTokens) -> TokenStream {
    let (mut tokens, mut found) = (code.to_token_stream().into_iter(), TokenStream::new());
    while let (Some(TokenTree::Punct(hash)), Some(TokenTree::Group(attribute))) = (tokens.next(), tokens.next())
        && hash.as_char() == '#'
    {
        if words(&attribute).iter().any(|word| word == "cfg") {
            found.extend([TokenTree::Punct(hash), TokenTree::Group(attribute)]);
        }
    }
    found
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
