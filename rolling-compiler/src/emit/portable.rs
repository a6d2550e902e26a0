//! Rewrites what the NVPTX backend gets wrong (`%` on floats) or aborts on (a float `as` a 128-bit integer).
//! Types are unknown here, so every `%` and every such cast is wrapped, in code that does nothing for other types.

use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Expr, Ident, Item, Lit, Token, parse_quote};

use super::errors::output_stub;
use super::output;
use crate::analyse::names::conditions;
use crate::parse::{MARKS, is_mark, is_test_module, named_type, result_fields, take_output_derive};

pub fn make_portable(item: &mut Item) {
    Portable.visit_item_mut(item);
    NeededAttributes.visit_item_mut(item);
    Derives.visit_item_mut(item);
}

/// Removes our marks, which the GPU's build does not have, and doc comments, so that editing one rebuilds nothing.
struct NeededAttributes;

impl VisitMut for NeededAttributes {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !MARKS.iter().chain(&["doc"]).any(|name| is_mark(attribute, name)));
    }
}

/// Expands `#[derive(Output)]`, since the GPU's build has no procedural macros.
struct Derives;

impl VisitMut for Derives {
    fn visit_item_mut(&mut self, item: &mut Item) {
        let Some(declared) = take_output_derive(item) else { return visit_mut::visit_item_mut(self, item) };
        // The host's build reports any mistake.
        let implementation = result_fields(&declared)
            .map_or_else(|_| output_stub(&declared, &quote!(0)), |fields| output(&declared, &fields));
        let conditions = conditions(item);
        *item = Item::Verbatim(quote!(#item #conditions #implementation));
    }
}

struct Portable;

fn is_integer_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(literal), .. }) => !literal.suffix().starts_with('f'),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => is_integer_literal(expr),
        _ => false,
    }
}

impl VisitMut for Portable {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => return,
            Expr::Repeat(array) => return self.visit_expr_mut(&mut array.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        // An integer's panic is placed where its expression starts.
        let first = |expr: &Expr| expr.to_token_stream().into_iter().next().map_or(expr.span(), |token| token.span());
        let rewritten = match &*expr {
            Expr::Binary(syn::ExprBinary { left, op, right, .. })
                if !is_integer_literal(left) && !is_integer_literal(right) =>
            {
                match op {
                    BinOp::Rem(_) => {
                        let placed = Ident::new("__left", first(left));
                        quote!(match (#left, #right) {
                            (#placed, __right) => {
                                let __exact = ::rolling::generated::FloatRemainder::of(&#placed, &__right);
                                let mut __result = #placed % __right;
                                __exact.correct(&mut __result);
                                __result
                            }
                        })
                    }
                    BinOp::RemAssign(_) => {
                        let placed = Token![*](first(left));
                        quote!(match (#right, &mut #left) {
                            (__right, __left) => {
                                let __exact = ::rolling::generated::FloatRemainder::of(&*__left, &__right);
                                #placed __left %= __right;
                                __exact.correct(__left);
                            }
                        })
                    }
                    _ => return,
                }
            }
            Expr::Cast(syn::ExprCast { expr: value, ty, .. })
                if !is_integer_literal(value)
                    && named_type(ty).is_some_and(|(name, _)| name == "i128" || name == "u128") =>
            {
                quote!(match (#value) {
                    __value => match <#ty as ::rolling::generated::Widen>::from_float(&__value) {
                        ::core::option::Option::Some(__wide) => __wide,
                        ::core::option::Option::None => __value as #ty,
                    },
                })
            }
            _ => return,
        };
        *expr = parse_quote!((#rewritten));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let is_std = call
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().contains("assert") || last.ident == "matches");
        if let (true, Ok(mut arguments)) =
            (is_std, call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated))
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = arguments.into_token_stream();
        }
    }

    /// Constants are evaluated by the compiler itself, and could not call the wrappers.
    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            Item::Fn(function) if function.sig.constness.is_none() => self.visit_block_mut(&mut function.block),
            _ if is_test_module(item) => *item = Item::Verbatim(quote!()),
            Item::Mod(_) | Item::Impl(_) | Item::Trait(_) => visit_mut::visit_item_mut(self, item),
            _ => {}
        }
    }

    fn visit_impl_item_mut(&mut self, item: &mut syn::ImplItem) {
        if let syn::ImplItem::Fn(method) = item
            && method.sig.constness.is_none()
        {
            self.visit_block_mut(&mut method.block);
        }
    }

    fn visit_trait_item_const_mut(&mut self, _: &mut syn::TraitItemConst) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}
