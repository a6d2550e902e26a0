//! The items that the analysis follows: those at the top of the function's body, and of its module.

use std::collections::HashMap;

use syn::{Block, Ident, Item, ItemImpl};

use super::walk::without_cfg;
use crate::names::{Imports, Survey, is_conditional, item_name, items_of, last_word, word};
use crate::parse::named_type;

/// Code at the function's level sees the module's items too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Module,
    Function,
}

/// A struct or an enum that is declared there.
#[derive(Clone, Debug, PartialEq)]
pub struct Own {
    pub level: Level,
    pub name: String,
}

#[derive(Clone)]
pub enum Declared<'a> {
    Item(&'a Item),
    Import(Vec<Ident>),
    /// It has several declarations, or one that a `cfg` or a macro decides.
    Unclear,
}

struct Table<'a> {
    names: HashMap<String, Declared<'a>>,
    impls: Vec<&'a ItemImpl>,
    has_unknown_names: bool,
}

pub struct Declarations<'a> {
    tables: [Table<'a>; 2],
    survey: &'a Survey,
}

impl<'a> Table<'a> {
    fn new(items: Vec<&'a Item>, survey: &Survey) -> Self {
        let mut declared = Vec::new();
        let mut globbed = Vec::new();
        for item in &items {
            let clear = |meaning| if is_conditional(item) { Declared::Unclear } else { meaning };
            declared.extend(item_name(item).map(|name| (word(name), clear(Declared::Item(item)))));
            for import in Imports::of(&[item], survey).known {
                let list = if import.is_from_glob { &mut globbed } else { &mut declared };
                list.push((word(&import.name), clear(Declared::Import(import.path))));
            }
        }
        let mut names = HashMap::new();
        for list in [globbed, declared] {
            let mut layer = HashMap::new();
            for (name, meaning) in list {
                layer.entry(name).and_modify(|known| *known = Declared::Unclear).or_insert(meaning);
            }
            names.extend(layer);
        }
        let impls = items.iter().filter_map(|item| if let Item::Impl(block) = item { Some(block) } else { None });
        Self { names, impls: impls.collect(), has_unknown_names: Imports::of(&items, survey).has_unknown }
    }
}

impl<'a> Declarations<'a> {
    pub fn new(neighbours: &'a [Item], body: &'a Block, survey: &'a Survey) -> Self {
        let tables = [neighbours.iter().collect(), items_of(&body.stmts)].map(|items| Table::new(items, survey));
        Self { tables, survey }
    }

    /// `None` for a name that comes from further out.
    pub fn get(&self, name: &str, from: Level) -> Option<(Level, Declared<'a>)> {
        let [module, function] = &self.tables;
        if self.survey.made_by_macros.contains(name) {
            return Some((from, Declared::Unclear));
        }
        let outer = module.names.get(name).map(|declared| (Level::Module, declared.clone()));
        match function.names.get(name) {
            _ if from == Level::Module => outer,
            Some(declared) => Some((Level::Function, declared.clone())),
            None if function.has_unknown_names => outer.map(|(level, _)| (level, Declared::Unclear)),
            None => outer,
        }
    }

    /// The declaration of a type whose `impl`s can all be seen, and which has no destructor.
    pub fn of(&self, own: &Own) -> Option<&'a Item> {
        let Declared::Item(item) = self.tables[own.level as usize].names.get(&own.name)? else { return None };
        let is_clear = !self.survey.has_stray_impls && without_cfg(item).is_ok();
        let is_plain =
            self.impls(own).all(|(name, block)| name.is_none_or(|name| name != "Drop") && without_cfg(block).is_ok());
        (is_clear && is_plain).then_some(item)
    }

    /// A type's `impl`s, each with the name of its trait.
    pub fn impls(&self, own: &Own) -> impl Iterator<Item = (Option<String>, &'a ItemImpl)> + use<'a> {
        let is_its = |block: &&ItemImpl| named_type(&block.self_ty).is_some_and(|(name, _)| word(name) == own.name);
        let blocks = self.tables[own.level as usize].impls.iter().copied().filter(is_its);
        let named = blocks.map(|block| (block.trait_.as_ref().map(|(path, _)| last_word(path)), block));
        named.collect::<Vec<_>>().into_iter()
    }
}
