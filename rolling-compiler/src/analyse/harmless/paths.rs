//! What a path names.

use syn::{Expr, Fields, Ident, ImplItem, Item, ItemFn, Path};

use super::declarations::{Declared, Level, Own};
use super::types::{Ty, UNKNOWN_TYPE, literal_integer};
use super::walk::Walk;
use super::{Doubt, Meaning};
use crate::analyse::names::word;
use crate::parse::bare;

const UNKNOWN_NAME: Doubt =
    "it uses an item that is not a helper, or declared at the top of the function or its module";

pub enum Target<'a> {
    /// A variable or a constant.
    Value(Ty),
    /// An integer constant whose value is a literal.
    Literal(u128),
    Type(Ty),
    /// A type that takes no arguments here.
    Alias(Ty),
    Function(&'a ItemFn, Level),
    /// A variant of one of the item's enums.
    Variant(Ty, &'a Fields),
    /// An associated function of this type.
    Method(Ty, String),
    /// A function or a trait's method from the library, by the last words of its path.
    Library(String),
}

impl<'a> Walk<'_, 'a> {
    pub fn resolve(&mut self, path: &Path) -> Result<Target<'a>, Doubt> {
        let names = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.clone()));
        if path.leading_colon.is_some() {
            return self.in_library(&names);
        }
        let first = word(&names[0]);
        let known = |list: &[(String, Ty)]| list.iter().rfind(|(name, _)| *name == first).map(|(_, ty)| ty.clone());
        match (known(&self.locals), (self.around)(&names[0])) {
            (Some(ty), _) | (_, Meaning::Available(ty)) if names.len() == 1 => Ok(Target::Value(ty)),
            (_, Meaning::Constant(ty)) if names.len() == 1 => self.constant_type(&ty).map(Target::Value),
            (None, Meaning::Declared) => match (known(&self.generics), self.find(&first, self.level)) {
                // An item of the function's body hides a type parameter of the function.
                (Some(ty), None | Some((Level::Module | Level::Crate, _))) => {
                    self.member(Target::Alias(ty), &names[1..])
                }
                (Some(_), Some(_)) => Err(UNKNOWN_NAME),
                (None, _) => self.among_items(&names, self.level),
            },
            (_, Meaning::Unavailable(doubt)) => Err(doubt),
            _ => Err(UNKNOWN_NAME),
        }
    }

    /// The names in such a type might mean something else here, so only the language's own are taken.
    fn constant_type(&mut self, ty: &syn::Type) -> Result<Ty, Doubt> {
        let is_plain = crate::analyse::names::words(ty).iter().all(|word| crate::analyse::names::is_primitive(word));
        if is_plain { self.ty(ty) } else { Err(UNKNOWN_TYPE) }
    }

    /// The value of an integer literal, or of a constant that is one.
    pub fn constant_integer(&mut self, expr: &Expr) -> Option<u128> {
        match bare(expr) {
            Expr::Path(path) if path.qself.is_none() => match self.resolve(&path.path) {
                Ok(Target::Literal(value)) => Some(value),
                _ => None,
            },
            other => literal_integer(other),
        }
    }

    fn find(&self, name: &str, from: Level) -> Option<(Level, Declared<'a>)> {
        self.analysis.declarations.get(name, from)
    }

    fn among_items(&mut self, names: &[Ident], from: Level) -> Result<Target<'a>, Doubt> {
        let first = word(&names[0]);
        let Some((level, declared)) = self.find(&first, from) else {
            // A helper is known by its name alone, so the modules on the way to it do not matter.
            let is_on_the_way = names.len() > 1 && self.analysis.declarations.leads_to_helpers(&first, from);
            return if is_on_the_way { self.among_items(&names[1..], Level::Crate) } else { self.in_library(names) };
        };
        let target = match declared {
            Declared::Import(path) if path.len() > 1 && self.depth < 16 => {
                self.depth += 1;
                let target = self.among_items(&[&path, &names[1..]].concat(), level);
                self.depth -= 1;
                return target;
            }
            Declared::Item(Item::Const(item)) => match (self.declared_type(&item.ty, level, Vec::new())?, &item.expr) {
                (Ty::Integer, value) => literal_integer(value).map_or(Target::Value(Ty::Integer), Target::Literal),
                (ty, _) => Target::Value(ty),
            },
            Declared::Item(Item::Static(item)) => Target::Value(self.declared_type(&item.ty, level, Vec::new())?),
            Declared::Item(Item::Fn(function)) => Target::Function(function, level),
            Declared::Item(Item::Type(alias)) if alias.generics.params.is_empty() => {
                Target::Alias(self.declared_type(&alias.ty, level, Vec::new())?)
            }
            Declared::Item(Item::Struct(_) | Item::Enum(_)) => Target::Type(self.own_type(Own { level, name: first })?),
            _ => return Err(UNKNOWN_NAME),
        };
        self.member(target, &names[1..])
    }

    /// Checks that every field is plain data.
    fn own_type(&mut self, own: Own) -> Result<Ty, Doubt> {
        let (generics, fields) = match self.analysis.declarations.of(&own).ok_or(UNKNOWN_TYPE)? {
            Item::Struct(item) => (&item.generics, Vec::from_iter(&item.fields)),
            Item::Enum(item) => (&item.generics, item.variants.iter().flat_map(|variant| &variant.fields).collect()),
            _ => return Err(UNKNOWN_TYPE),
        };
        let generics = super::types::bounded(generics);
        for field in fields {
            self.declared_type(&field.ty, own.level, generics.clone())?;
        }
        Ok(Ty::Own(own, generics.into_iter().map(|(_, ty)| ty).collect()))
    }

    /// The name and the type of each of these fields of `owner`.
    pub fn fields(&mut self, owner: &Ty, fields: &Fields) -> Result<Vec<(String, Ty)>, Doubt> {
        let Ty::Own(own, arguments) = owner else { return Err(UNKNOWN_TYPE) };
        let params = match self.analysis.declarations.of(own) {
            Some(Item::Struct(item)) => item.generics.type_params(),
            Some(Item::Enum(item)) => item.generics.type_params(),
            _ => return Err(UNKNOWN_TYPE),
        };
        let generics = Vec::from_iter(params.map(|param| word(&param.ident)).zip(arguments.iter().cloned()));
        let typed = fields.iter().enumerate().map(|(index, field)| {
            let name = field.ident.as_ref().map_or(index.to_string(), word);
            Ok((name, self.declared_type(&field.ty, own.level, generics.clone())?))
        });
        typed.collect()
    }

    /// The fields of a struct.
    pub fn struct_fields(&mut self, owner: &Ty) -> Result<Vec<(String, Ty)>, Doubt> {
        match owner {
            Ty::Own(own, _) if let Some(Item::Struct(item)) = self.analysis.declarations.of(own) => {
                self.fields(owner, &item.fields)
            }
            _ => Err(UNKNOWN_TYPE),
        }
    }

    /// Follows the rest of a path from a type.
    fn member(&mut self, target: Target<'a>, rest: &[Ident]) -> Result<Target<'a>, Doubt> {
        let [name, rest @ ..] = rest else { return Ok(target) };
        let (Target::Type(ty) | Target::Alias(ty), name) = (target, word(name)) else { return Err(UNKNOWN_NAME) };
        let is_constant = name.chars().all(|letter| !letter.is_lowercase());
        let found = match (&ty, name.as_str()) {
            (Ty::Own(own, _), _) => self.own_member(&own.clone(), ty, name)?,
            (Ty::Float | Ty::Number, "Real") => Target::Alias(Ty::Float),
            (Ty::Float, "INFINITY" | "NEG_INFINITY" | "NAN" | "EPSILON" | "MIN_POSITIVE") => Target::Value(ty),
            (Ty::Float | Ty::Integer | Ty::Number, "MIN" | "MAX" | "ZERO" | "ONE") => Target::Value(ty),
            (Ty::Integer, "BITS") | (Ty::Plain, "Less" | "Equal" | "Greater") => Target::Value(ty),
            (Ty::Option(_), "None") => Target::Value(ty),
            (Ty::Float, "consts") if rest.len() == 1 => return Ok(Target::Value(Ty::Float)),
            _ if is_constant => return Err(UNKNOWN_NAME),
            _ => Target::Method(ty, name),
        };
        self.member(found, rest)
    }

    fn own_member(&mut self, own: &Own, ty: Ty, name: String) -> Result<Target<'a>, Doubt> {
        if let Some(Item::Enum(item)) = self.analysis.declarations.of(own)
            && let Some(variant) = item.variants.iter().find(|variant| word(&variant.ident) == name)
        {
            return Ok(Target::Variant(ty, &variant.fields));
        }
        // Inside an `impl`, `Self::State` is that block's own.
        let inherent = self.analysis.declarations.impls(own).filter(|(name, _)| name.is_none()).map(|(_, block)| block);
        for block in
            self.block.filter(|_| self.generics.contains(&("Self".into(), ty.clone()))).into_iter().chain(inherent)
        {
            let generics = [super::types::bounded(&block.generics), vec![("Self".into(), ty.clone())]].concat();
            for item in &block.items {
                match item {
                    ImplItem::Const(item) if word(&item.ident) == name => {
                        return self.declared_type(&item.ty, own.level, generics).map(Target::Value);
                    }
                    ImplItem::Type(item) if word(&item.ident) == name => {
                        return self.declared_type(&item.ty, own.level, generics).map(Target::Alias);
                    }
                    _ => {}
                }
            }
        }
        Ok(Target::Method(ty, name))
    }

    /// A name from the preludes, or a path into `core` or `rolling`.
    fn in_library(&mut self, names: &[Ident]) -> Result<Target<'a>, Doubt> {
        let words = Vec::from_iter(names.iter().map(word));
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let modules = ["prelude", "time", "cmp", "option", "default", "primitive", "mem", "array"];
        let skipped = match words[..] {
            ["core" | "std" | "rolling", ref rest @ ..] => {
                1 + rest.iter().take_while(|name| modules.contains(name)).count()
            }
            _ => 0,
        };
        let ty = match words[skipped..] {
            ["None"] => return Ok(Target::Value(Ty::Option(Ty::Inferred.into()))),
            ["Some"] => return Ok(Target::Method(Ty::Option(Ty::Inferred.into()), "Some".into())),
            ["Default", "default"] => return Ok(Target::Library("default".into())),
            [name @ ("min" | "max" | "swap" | "replace" | "from_fn")] if skipped == 2 => {
                return Ok(Target::Library(name.into()));
            }
            ["reduce", _, ..] => return self.member(Target::Type(Ty::Reduction), &names[skipped + 2..]),
            ["Option", ..] => Ty::Option(Ty::Inferred.into()),
            ["Masked", ..] => Ty::Masked(Ty::Inferred.into()),
            ["Ordering", ..] if skipped == 0 => return Err(UNKNOWN_NAME),
            [name, ..] => Ty::named(name).ok_or(UNKNOWN_NAME)?,
            [] => return Err(UNKNOWN_NAME),
        };
        self.member(Target::Type(ty), &names[skipped + 1..])
    }
}
