//! Restates a call of the user's own function, which is given a window, as that function's body.

use std::collections::HashSet;

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprCall, FnArg, GenericParam, Ident, Item, ItemFn, PatType, ReturnType, Type, parse_quote};

use super::{as_expression, declares_types};
use crate::analyse::harmless::Level;
use crate::analyse::lower::Lowerer;
use crate::analyse::lower::recipe::meaning_in_plan;
use crate::analyse::lower::scope::{Binding, name_of};
use crate::analyse::names::{is_built_in, is_primitive, word, words};
use crate::parse::{bare, named_type};

/// Calls within calls are followed only so far, which also ends a recursion.
const MAX_DEPTH: usize = 3;

type Refusal = &'static str;

const UNKNOWN: Refusal = "a window that is handed to another function is walked there as written; declare that \
    function in this one or in its marked module, and call it by its name";
const UNUSUAL: Refusal = "the function that this window is handed to has a signature, an attribute, an item or a macro \
    that keeps its body from being copied here; write the loop in the rolling function itself";
const OTHER_NAMES: Refusal = "the function that this window is handed to uses a name that may mean something else here; \
    declare it beside this function in a marked module, and give no variable here the name of an item that it uses";

impl Lowerer<'_> {
    pub(super) fn call_as_body(&mut self, call: &ExprCall) -> Option<Expr> {
        call.args.iter().find(|argument| self.is_window(argument))?;
        let body = self.body_of(call).inspect_err(|refusal| self.note(call.span(), refusal)).ok()?;
        self.lent.add(&parse_quote!({ #body }), self.survey);
        Some(body)
    }

    fn body_of(&mut self, call: &ExprCall) -> Result<Expr, Refusal> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = bare(&call.func) else { return Err(UNKNOWN) };
        let around = |name: &Ident| meaning_in_plan(&self.scope, &self.elements, name);
        let (callee, level) = self.analysis.callee(path, &around).ok_or(UNKNOWN)?;
        // A helper's tokens were read from its file, and have no place of their own.
        let callee: ItemFn = match level {
            Level::Crate => syn::parse2(placed(callee.to_token_stream(), call.func.span())).map_err(|_| UNUSUAL)?,
            _ => callee.clone(),
        };
        let typed = callee.sig.inputs.iter().filter_map(|it| if let FnArg::Typed(it) = it { Some(it) } else { None });
        let inputs = Vec::from_iter(typed.zip(&call.args));
        let output: Type = match &callee.sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, output) => (**output).clone(),
        };
        let is_plain = self.inlining_depth < MAX_DEPTH
            && path.segments.iter().all(|segment| segment.arguments.is_none())
            && callee.sig.inputs.len() == inputs.len()
            && call.args.len() == inputs.len()
            && inputs.iter().all(|(input, argument)| has_no_temporaries(&input.ty, argument))
            && !lends_early(&inputs)
            && !matches!(output, Type::Never(_))
            && self.can_be_copied(&callee);
        let inferred = self.inferred_types(&callee, &inputs, &output).filter(|_| is_plain).ok_or(UNUSUAL)?;
        if !self.keeps_its_names(&callee, level) {
            return Err(OTHER_NAMES);
        }

        let (gives_option, block) = (named_type(&output).is_some_and(|(name, _)| name == "Option"), &callee.block);
        let body = as_expression(parse_quote!(#block), gives_option, self.survey).ok_or(UNUSUAL)?;
        let names = Vec::from_iter((0..inputs.len()).map(|index| format_ident!("__input_{index}")));
        let (patterns, arguments) = (inputs.iter().map(|(input, _)| &input.pat), call.args.iter());
        let types = inputs.iter().map(|(input, _)| with_blanks(input.ty.to_token_stream(), &inferred));
        // The caller's module need not have imported what the helper's has.
        let prelude = (level == Level::Crate).then(|| {
            placed(
                quote!(
                    use ::rolling::prelude::*;
                ),
                call.func.span(),
            )
        });
        Ok(parse_quote!(({
            #prelude
            #(let #names: #types = #arguments;)*
            #(let #patterns = #names;)*
            let __result: #output = #body;
            __result
        })))
    }

    fn can_be_copied(&self, callee: &ItemFn) -> bool {
        let stays_apart = |attribute: &syn::Attribute| words(attribute).iter().any(|word| word == "never");
        callee.sig.asyncness.is_none()
            && matches!(callee.sig.safety, syn::Safety::Default)
            && callee.sig.generics.where_clause.is_none()
            && !callee.attrs.iter().any(stays_apart)
            && !declares_types(callee)
            && !self.survey.has_cfg_in(callee)
            && !self.survey.has_destructors
    }

    /// The callee's type parameters that only its windows' types name, which can be left to inference. `None` unless
    /// each of the others is the rolling function's own, and is given as that.
    fn inferred_types(&self, callee: &ItemFn, inputs: &[(&PatType, &Expr)], output: &Type) -> Option<Vec<String>> {
        let mut inferred = Vec::new();
        for param in &callee.sig.generics.params {
            let GenericParam::Type(syn::TypeParam { ident: name, .. }) = param else { return None };
            let is_it = |ty: &Type| words(ty) == [word(name)];
            let is_passed_on = |(input, argument): &(&PatType, &Expr)| match self.scope.of(argument) {
                Some(&Binding::Param(index, _)) => {
                    is_it(&self.function.params[index].element)
                        && named_type(&input.ty).is_some_and(|(_, element)| element.is_some_and(is_it))
                }
                _ => false,
            };
            let is_same = |own: &GenericParam| words(own) == words(param);
            if self.function.item.sig.generics.params.iter().any(is_same) && inputs.iter().any(is_passed_on) {
                continue;
            }
            let is_source = words(param).get(1).is_some_and(|bound| bound == "Source");
            let uses = inputs.iter().flat_map(|(input, _)| words(&input.ty)).chain(words(output));
            if !is_source || uses.chain(words(&callee.block)).filter(|used| *used == word(name)).count() != 1 {
                return None;
            }
            inferred.push(word(name));
        }
        Some(inferred)
    }

    /// Whether every name in the callee means here what it does there.
    fn keeps_its_names(&self, callee: &ItemFn, level: Level) -> bool {
        let mut names = Names::default();
        callee.sig.inputs.iter().for_each(|input| names.visit_fn_arg(input));
        names.visit_return_type(&callee.sig.output);
        names.visit_block(&callee.block);
        let is_param = |of: &ItemFn, name: &Ident| of.sig.generics.type_params().any(|param| param.ident == *name);
        let keeps_meaning = |name: &Ident| {
            let text = word(name);
            let is_local = names.bound.contains(&text) && !names.called.contains(&text);
            let (here, there) = (self.analysis.level_of(&text, Level::Function), self.analysis.level_of(&text, level));
            match self.scope.get(name) {
                _ if is_param(callee, name) => true,
                _ if is_param(&self.function.item, name) || here != there => false,
                // Another helper may not be in scope here.
                None if level == Level::Crate => there.is_none() && (is_local || is_built_in(&text)),
                None | Some(Binding::Declared) => true,
                Some(Binding::Inner(_)) => false,
                Some(_) => is_local && there.is_none() && !text.starts_with(char::is_uppercase),
            }
        };
        // Which traits are in scope may differ too.
        let has_own_methods = words(&callee.block).iter().any(|word| self.survey.trait_methods.contains(word));
        names.all.iter().all(keeps_meaning) && !has_own_methods && !self.scope.has_unknown_names()
    }
}

/// Whether the argument leaves no temporary that would have to last until the call returns.
fn has_no_temporaries(ty: &Type, argument: &Expr) -> bool {
    let is_owned = |word: &String| is_primitive(word) || word == "Masked" || word == "Option" || word.len() == 1;
    let is_window = named_type(ty).is_some_and(|(name, _)| name == "Window");
    let lent = if let Expr::Reference(reference) = bare(argument) { &reference.expr } else { argument };
    is_window || name_of(lent).is_some() || words(ty).iter().all(is_owned) && !quote!(#ty).to_string().contains('&')
}

/// Whether a variable is lent mutably and then read by a later argument, which Rust allows in a call alone.
fn lends_early(inputs: &[(&PatType, &Expr)]) -> bool {
    inputs.iter().enumerate().any(|(index, (input, argument))| {
        let mut later = inputs[index + 1..].iter().flat_map(|(_, argument)| words(argument));
        words(&input.ty).iter().any(|word| word == "mut")
            && name_of(argument).is_some_and(|name| later.any(|used| used == word(name)))
    })
}

fn map_tokens(tokens: TokenStream, change: &impl Fn(TokenTree) -> TokenTree) -> TokenStream {
    let each = |token| match token {
        TokenTree::Group(group) => change(Group::new(group.delimiter(), map_tokens(group.stream(), change)).into()),
        other => change(other),
    };
    tokens.into_iter().map(each).collect()
}

fn placed(tokens: TokenStream, span: Span) -> TokenStream {
    map_tokens(tokens, &|mut token| {
        token.set_span(span);
        token
    })
}

/// A type with `_` for each of these names.
fn with_blanks(ty: TokenStream, names: &[String]) -> TokenStream {
    map_tokens(ty, &|token| match token {
        TokenTree::Ident(name) if names.contains(&word(&name)) => Ident::new("_", name.span()).into(),
        other => other,
    })
}

/// The names that start a path or are bound by a pattern.
#[derive(Default)]
struct Names {
    all: Vec<Ident>,
    bound: HashSet<String>,
    called: HashSet<String>,
}

impl Visit<'_> for Names {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.all.extend(path.segments.first().filter(|_| path.leading_colon.is_none()).map(|it| it.ident.clone()));
        visit::visit_path(self, path);
    }

    fn visit_use_path(&mut self, path: &syn::UsePath) {
        self.all.push(path.ident.clone());
    }

    fn visit_item(&mut self, item: &Item) {
        self.bound.extend(crate::analyse::names::item_name(item).map(word));
        visit::visit_item(self, item);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.all.push(pattern.ident.clone());
        self.bound.extend(Some(word(&pattern.ident)).filter(|name| !name.starts_with(char::is_uppercase)));
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        self.called.extend(name_of(&call.func).map(word));
        visit::visit_expr_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = |token| if let TokenTree::Ident(name) = token { Some(name) } else { None };
        self.all.extend(crate::analyse::names::flattened(call.tokens.clone()).into_iter().filter_map(name));
    }
}
