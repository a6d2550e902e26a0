//! The items that the analysis follows: those at the top of the function's body and of its module, and its helpers.

use std::collections::HashMap;

use syn::{Block, Ident, Item, ItemImpl};

use super::Surroundings;
use crate::analyse::names::{Imports, Survey, is_built_in, item_name, items_of, last_word, word};
use crate::analyse::reach::HelperNames;
use crate::parse::named_type;

/// Where an item is declared. Code in the function sees the module's items too, and both see the crate's helpers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Module,
    Function,
    Crate,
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
    tables: [Table<'a>; 3],
    helper_names: Option<&'a HelperNames>,
    survey: &'a Survey,
}

impl<'a> Table<'a> {
    fn new(items: Vec<&'a Item>, survey: &Survey) -> Self {
        let mut declared = Vec::new();
        let mut globbed = Vec::new();
        for item in &items {
            let clear = |meaning| if survey.is_conditional(item) { Declared::Unclear } else { meaning };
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
    pub fn new(body: &'a Block, Surroundings { neighbours, helpers, survey, .. }: Surroundings<'a>) -> Self {
        let (helpers, helper_names) = helpers.unzip();
        let items = [neighbours.iter().collect(), items_of(&body.stmts), helpers.into_iter().flatten().collect()];
        let mut tables = items.map(|items| Table::new(items, survey));
        // The helpers come from many modules. A name that one of them declares may mean the prelude's in the others.
        let helpers = &mut tables[Level::Crate as usize].names;
        helpers
            .iter_mut()
            .filter(|(name, _)| is_built_in(name))
            .for_each(|(_, declared)| *declared = Declared::Unclear);
        helpers
            .extend(helper_names.iter().flat_map(|names| &names.renamed).map(|name| (name.clone(), Declared::Unclear)));
        Self { tables, helper_names, survey }
    }

    /// `None` for a name that comes from further out.
    pub fn get(&self, name: &str, from: Level) -> Option<(Level, Declared<'a>)> {
        if self.survey.made_by_macros.contains(name) {
            return Some((from, Declared::Unclear));
        }
        let at = |level: Level| self.tables[level as usize].names.get(name).map(|declared| (level, declared.clone()));
        let outer = || at(Level::Module).or_else(|| at(Level::Crate));
        match from {
            Level::Crate => at(Level::Crate),
            Level::Module => outer(),
            Level::Function if self.tables[from as usize].has_unknown_names => {
                at(from).or_else(|| outer().map(|(level, _)| (level, Declared::Unclear)))
            }
            Level::Function => at(from).or_else(outer),
        }
    }

    /// Whether a path that starts with this undeclared name goes into the crate's other modules.
    pub fn leads_to_helpers(&self, name: &str, from: Level) -> bool {
        let is_keyword = name == "crate" || name == "super" || name == "self" && from == Level::Crate;
        self.helper_names.is_some_and(|names| is_keyword || names.modules.contains(name) && !is_built_in(name))
    }

    /// The declaration of a type whose `impl`s can all be seen, and which has no destructor.
    pub fn of(&self, own: &Own) -> Option<&'a Item> {
        let Declared::Item(item) = self.tables[own.level as usize].names.get(&own.name)? else { return None };
        let is_clear = !self.survey.has_stray_impls && !self.survey.has_cfg_in(item);
        let is_plain = self
            .impls(own)
            .all(|(name, block)| name.is_none_or(|name| name != "Drop") && !self.survey.has_cfg_in(block));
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
