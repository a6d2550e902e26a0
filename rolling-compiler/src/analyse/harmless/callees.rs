//! Follows calls into the marked item's own functions, and writes their checked copies.

use quote::format_ident;
use syn::{Block, FnArg, Ident, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, ReturnType, Signature, parse_quote};

use super::calls::{Effect, Risk, UNKNOWN_CALL};
use super::declarations::{Level, Own};
use super::types::{Ty, bounded};
use super::walk::{Walk, checked_body};
use super::{Analysis, Doubt, Meaning};
use crate::analyse::names::word;

/// Where a function is declared.
#[derive(Clone, Copy)]
struct Home<'a> {
    level: Level,
    block: Option<&'a ItemImpl>,
}

pub fn checked_name(name: &Ident) -> Ident {
    format_ident!("__checked_{}", word(name), span = name.span())
}

/// The signature of a checked copy.
fn checked_signature(signature: &Signature, name: Ident) -> Signature {
    let output = match &signature.output {
        ReturnType::Default => parse_quote!(-> ::core::option::Option<()>),
        ReturnType::Type(_, output) => parse_quote!(-> ::core::option::Option<#output>),
    };
    Signature { ident: name, output, constness: None, ..signature.clone() }
}

fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

impl<'a> Analysis<'a> {
    /// A walk for the inside of a function, with its type parameters and `Self` in scope.
    fn inside<'w>(&'w mut self, signature: &Signature, home: Home<'a>) -> Result<Walk<'w, 'a>, Doubt> {
        let generics = home.block.iter().map(|block| &block.generics).chain([&signature.generics]).flat_map(bounded);
        let mut walk = Walk::new(self, home.level, generics.collect(), &|_| Meaning::Declared);
        if let Some(block) = home.block {
            let owner = walk.ty(&block.self_ty)?;
            walk.generics.push(("Self".into(), owner));
            walk.block = Some(block);
        }
        Ok(walk)
    }

    /// Gives a function's body as that of a checked copy, and whether it has any checks.
    fn checked(&mut self, signature: &Signature, body: &Block, home: Home<'a>) -> Result<(Block, bool), Doubt> {
        self.without_cfg(signature)?;
        if signature.asyncness.is_some() || !matches!(signature.safety, syn::Safety::Default) {
            return Err(UNKNOWN_CALL);
        }
        let (mut walk, mut body) = (self.inside(signature, home)?, body.clone());
        for input in &signature.inputs {
            match input {
                FnArg::Typed(input) => walk.bind(&mut syn::Pat::Type(input.clone()), Ty::Inferred)?,
                FnArg::Receiver(receiver) => {
                    let ty = walk.ty(&match &receiver.kind {
                        syn::ReceiverKind::Value => parse_quote!(Self),
                        syn::ReceiverKind::Reference(..) => parse_quote!(&Self),
                        _ => return Err(UNKNOWN_CALL),
                    })?;
                    walk.locals.push(("self".into(), ty));
                }
            }
        }
        walk.block(&mut body)?;
        Ok((checked_body(body), walk.has_checks))
    }

    /// The effect of a call. `declare` makes the item for a checked copy from its signature and its body.
    fn effect(
        &mut self,
        (signature, body): (&Signature, &Block),
        home: Home<'a>,
        declare: impl FnOnce(Signature, Block) -> Option<Item>,
    ) -> Result<Effect, Doubt> {
        let key = std::ptr::from_ref(body);
        if !self.verdicts.contains_key(&key) {
            // This is what a call finds while the function is being walked.
            self.verdicts.insert(key, Err("it calls a function that is recursive"));
            let verdict = self.checked(signature, body, home).and_then(|(copy, has_checks)| {
                if has_checks {
                    let item = declare(checked_signature(signature, checked_name(&signature.ident)), copy);
                    self.add_copy(home.level, item.ok_or("it calls a trait's method that could panic")?)?;
                }
                Ok(has_checks)
            });
            self.verdicts.insert(key, verdict);
        }
        let risk = if self.verdicts[&key]? { Risk::HasCopy } else { Risk::None };
        match &signature.output {
            ReturnType::Default => Ok(Effect { result: Ty::UNIT, risk }),
            ReturnType::Type(_, output) => Ok(Effect { result: self.inside(signature, home)?.ty(output)?, risk }),
        }
    }

    /// A trait's `impl` cannot take another method, so only an inherent one can have a checked copy.
    fn method_effect(&mut self, method: &ImplItemFn, block: &'a ItemImpl, level: Level) -> Result<Effect, Doubt> {
        self.effect((&method.sig, &method.block), Home { level, block: Some(block) }, |signature, body| {
            let items = vec![parse_quote!(#[inline] #signature #body)];
            block.trait_.is_none().then(|| Item::Impl(ItemImpl { items, attrs: Vec::new(), ..block.clone() }))
        })
    }

    /// Whether the methods that the plan calls need checked copies. `finish` is only ever called where it was written.
    pub(super) fn own_reduction(&mut self, own: &Own) -> Result<bool, Doubt> {
        let blocks = self.declarations.impls(own).filter(|(name, _)| name.as_deref() == Some("Reduction"));
        let (mut copies, mut has_checks) = (Vec::new(), false);
        for (_, block) in blocks.collect::<Vec<_>>() {
            if block.items.iter().any(|item| matches!(item, ImplItem::Macro(_))) {
                return Err("it uses a macro");
            }
            let (home, mut items) = (Home { level: own.level, block: Some(block) }, Vec::new());
            for method in methods(block).filter(|method| method.sig.ident != "finish") {
                let (name, (body, checks)) = (word(&method.sig.ident), self.checked(&method.sig, &method.block, home)?);
                if name != "empty" && name != "null" {
                    let signature = checked_signature(&method.sig, format_ident!("checked_{name}"));
                    items.push(parse_quote!(#[inline] #signature #body));
                } else if checks {
                    return Err("its reduction's `empty` or `null` could panic");
                }
                has_checks |= checks;
            }
            let mut copy = ItemImpl { items, attrs: Vec::new(), ..block.clone() };
            if let Some((path, _)) = &mut copy.trait_ {
                let arguments = path.segments.last().map(|last| last.arguments.clone());
                *path = parse_quote!(::rolling::generated::CheckedReduction #arguments);
            }
            copies.push(Item::Impl(copy));
        }
        if copies.is_empty() {
            return Err("its reduction's `impl` is not beside its type");
        }
        copies.into_iter().filter(|_| has_checks).try_for_each(|copy| self.add_copy(own.level, copy))?;
        Ok(has_checks)
    }
}

impl<'a> Walk<'_, 'a> {
    pub fn own_function(&mut self, function: &ItemFn, level: Level) -> Result<Effect, Doubt> {
        let declare = |signature, body| Some(parse_quote!(#[inline] #signature #body));
        self.analysis.effect((&function.sig, &function.block), Home { level, block: None }, declare)
    }

    /// The method of this name in the type's `impl`s, if there is one.
    pub fn own_method(&mut self, own: &Own, name: &str) -> Result<Option<Effect>, Doubt> {
        let blocks = self.analysis.declarations.impls(own).map(|(_, block)| block);
        let all = blocks.flat_map(|block| methods(block).map(move |method| (method, block)));
        match all.filter(|(method, _)| word(&method.sig.ident) == name).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(method, block)] => self.analysis.method_effect(method, block, own.level).map(Some),
            _ => Err(UNKNOWN_CALL),
        }
    }

    /// The result of an operator that the type implements.
    pub fn overloaded(&mut self, own: &Own, method: &str) -> Result<Ty, Doubt> {
        let is_of_trait = |(name, block): (Option<String>, &ItemImpl)| {
            name.is_some() && methods(block).any(|found| found.sig.ident == method)
        };
        let is_implemented = self.analysis.declarations.impls(own).any(is_of_trait);
        Ok(self.own_method(own, method)?.filter(|_| is_implemented).ok_or(UNKNOWN_CALL)?.result)
    }
}
