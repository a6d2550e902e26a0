//! Gives the names in a pattern their types. Matching itself never runs the user's code.

use syn::punctuated::Punctuated;
use syn::{Member, Pat, Path, Token};

use super::Doubt;
use super::paths::Target;
use super::types::{Ty, UNKNOWN_TYPE};
use super::walk::{UNKNOWN_CODE, Walk};
use crate::analyse::names::word;

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => word(name),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

impl Walk<'_, '_> {
    pub fn bind(&mut self, pattern: &mut Pat, ty: Ty) -> Result<(), Doubt> {
        // A pattern for the parts of a borrowed value borrows each part.
        let (whole, references) = ty.clone().peeled();
        let part = |ty: Ty| if references > 0 { Ty::Ref(ty.into()) } else { ty };
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) | Pat::Lit(_) | Pat::Range(_) | Pat::Path(_) => Ok(()),
            Pat::Ident(name) => {
                // A name with a capital may be a constant or a variant, and then has other types in other places.
                let known = match word(&name.ident) {
                    text if text.starts_with(char::is_uppercase) => Ty::Inferred,
                    _ if name.by_ref.is_some() => Ty::Ref(ty.clone().into()),
                    _ => ty.clone(),
                };
                self.locals.push((word(&name.ident), known));
                name.subpat.iter_mut().try_for_each(|(_, inner)| self.bind(inner, ty.clone()))
            }
            Pat::Type(typed) => {
                let stated = self.ty(&typed.ty)?;
                self.bind(&mut typed.pat, stated.stated_for(ty))
            }
            Pat::Paren(inner) => self.bind(&mut inner.pat, ty),
            Pat::Guard(guarded) => {
                self.bind(&mut guarded.pat, ty)?;
                self.expr(&mut guarded.guard).map(drop)
            }
            Pat::Or(cases) => cases.cases.iter_mut().try_for_each(|case| self.bind(case, ty.clone())),
            Pat::Reference(reference) => match ty {
                Ty::Ref(inner) => self.bind(&mut reference.pat, *inner),
                _ => Err(UNKNOWN_TYPE),
            },
            Pat::Tuple(tuple) => match whole {
                Ty::Tuple(parts) => self.bind_in_order(&mut tuple.elems, parts.into_iter().map(part).collect()),
                _ => Err(UNKNOWN_TYPE),
            },
            Pat::Slice(slice) => match whole {
                Ty::Array(item, _) => self.bind_in_order(&mut slice.elems, vec![part(*item); usize::from(u8::MAX)]),
                _ => Err(UNKNOWN_TYPE),
            },
            Pat::TupleStruct(tuple) => {
                let parts = match whole {
                    Ty::Option(value) => vec![*value],
                    _ => self.fields_named_by(&tuple.path, &whole)?.into_iter().map(|(_, ty)| ty).collect(),
                };
                self.bind_in_order(&mut tuple.elems, parts.into_iter().map(part).collect())
            }
            Pat::Struct(record) => {
                let fields = self.fields_named_by(&record.path, &whole)?;
                record.fields.iter_mut().try_for_each(|field| {
                    let found = fields.iter().find(|(name, _)| *name == member_name(&field.member));
                    self.bind(&mut field.pat, part(found.ok_or(UNKNOWN_TYPE)?.1.clone()))
                })
            }
            _ => Err(UNKNOWN_CODE),
        }
    }

    fn fields_named_by(&mut self, path: &Path, whole: &Ty) -> Result<Vec<(String, Ty)>, Doubt> {
        match self.resolve(path)? {
            Target::Variant(_, fields) => self.fields(whole, fields),
            _ => self.struct_fields(whole),
        }
    }

    /// The patterns after a `..` are for the last parts.
    fn bind_in_order(&mut self, patterns: &mut Punctuated<Pat, Token![,]>, parts: Vec<Ty>) -> Result<(), Doubt> {
        let (count, mut is_past_rest) = (patterns.len(), false);
        for (index, pattern) in patterns.iter_mut().enumerate() {
            match pattern {
                Pat::Rest(_) => is_past_rest = true,
                Pat::Ident(syn::PatIdent { subpat: Some(_), .. }) => return Err(UNKNOWN_CODE),
                _ => {
                    let place = if is_past_rest { (parts.len() + index).checked_sub(count) } else { Some(index) };
                    self.bind(pattern, place.and_then(|place| parts.get(place)).ok_or(UNKNOWN_TYPE)?.clone())?;
                }
            }
        }
        Ok(())
    }
}
