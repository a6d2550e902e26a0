//! Collects the helpers that a function names, those that they name in turn, and the traits and `impl`s that go with them.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::Span;
use syn::{Item, ItemImpl, TraitItem};

use super::index::{Entry, Excerpt, Kind};
use super::resolve::{Found, Resolver, Target};
use super::{Part, Reached};
use crate::analyse::names::{Certainty, Mention, Outside, Survey, last_word, may_be_trait, word, words};
use crate::parse::refusals;

pub struct Gatherer<'a> {
    resolver: Resolver<'a>,
    entries: &'a [Entry],
    /// The module that the marked item is in, and its own entry, if they were found.
    home: Option<usize>,
    own_entry: Option<usize>,
    /// The entries that the device crate needs, and those of them that are imports from `core` or `rolling`.
    needed: BTreeSet<usize>,
    library_imports: HashSet<usize>,
    /// The modules that needed code is in, and all the words of that code.
    scopes: BTreeSet<usize>,
    words: HashSet<String>,
    /// The function's token that led to the code that is being followed.
    cause: Span,
    reached: Reached,
}

impl<'a> Gatherer<'a> {
    pub fn new(resolver: Resolver<'a>, site: Span) -> Self {
        let home = resolver.index.module_at(site);
        let own_entry = home.and_then(|home| resolver.index.marked_entry_at(home, site));
        let (needed, library_imports, words, reached) = Default::default();
        let (entries, scopes) = (&resolver.index.entries[..], home.into_iter().collect());
        Self { resolver, entries, home, own_entry, needed, library_imports, scopes, words, cause: site, reached }
    }

    pub fn gather(mut self, item: &Item, outside: &Outside) -> Reached {
        let site = self.cause;
        self.words.extend(words(item));
        for mention in &outside.mentions {
            self.cause = mention.span;
            self.follow(self.home, mention, None);
        }
        self.cause = site;
        // No path leads to these, and each may bring in the words or the types that call for another.
        let mut before = None;
        while before.replace((self.needed.len(), self.words.len())) != Some((self.needed.len(), self.words.len())) {
            for (id, entry) in self.entries.iter().enumerate() {
                match &entry.kind {
                    _ if self.is_own(id) => {}
                    Kind::Trait if entry.is_marked => self.consider_trait(id),
                    Kind::Impl(header) => self.consider_impl(id, header),
                    _ => {}
                }
            }
        }
        if !self.needed.is_empty() || outside.mentions.iter().any(Mention::leaves_module) {
            self.lay_out(0);
        }
        self.reached
    }

    fn find(&self, module: Option<usize>, mention: &Mention) -> Vec<Found> {
        mention.paths.iter().flat_map(|path| self.resolver.resolve(module, path)).collect()
    }

    /// Why the GPU's build cannot have what a mention was found to name, if it cannot.
    fn obstacle(&self, found: &[Found]) -> Option<String> {
        let is_available = |found: &Found| !matches!(found.target, Target::Unmarked(_) | Target::Module(_));
        let unmarked =
            found.iter().find_map(|found| if let Target::Unmarked(id) = found.target { Some(id) } else { None });
        let Entry { name, excerpt, .. } = &self.entries[unmarked.filter(|_| !found.iter().any(is_available))?];
        Some(format!(
            "`{name}` is out of reach of the GPU's build; mark it `#[rolling_helper]`, at {}",
            excerpt.place()
        ))
    }

    /// `user` is the helper that has the mention, or `None` for the marked item.
    fn follow(&mut self, module: Option<usize>, mention: &Mention, user: Option<usize>) {
        let found = self.find(module, mention);
        let obstacle = self.obstacle(&found);
        let is_missing = found.is_empty() || obstacle.is_some();
        self.reached.has_unseen_code |= is_missing && mention.certainty != Certainty::Guess;
        let is_through_glob = |found: &Found| found.target == Target::Library && mention.paths.len() > 1;
        self.reached.names.are_ambiguous |=
            found.iter().any(|one| one.target != found[0].target || is_through_glob(one));
        match obstacle {
            Some(obstacle) if mention.certainty == Certainty::Sure => self.refuse(user, &obstacle),
            _ => found.into_iter().for_each(|found| self.take(found)),
        }
    }

    fn refuse(&mut self, user: Option<usize>, problem: &str) {
        let message = match user {
            // rustc may never see this helper. If it does, the GPU's build fails and says why.
            Some(user) if self.is_conditional(user) => return,
            Some(user) => format!("in the helper at {}: {problem}", self.entries[user].excerpt.place()),
            None => problem.into(),
        };
        self.reached.refusal.get_or_insert_with(|| syn::Error::new(self.cause, message));
    }

    fn is_conditional(&self, id: usize) -> bool {
        let (index, entry) = (self.resolver.index, &self.entries[id]);
        let is_around_home =
            |module: &usize| self.home.is_some_and(|home| index.ancestors(home).any(|it| it == *module));
        let mut modules = index.ancestors(entry.module).take_while(|module| !is_around_home(module));
        entry.is_conditional || modules.any(|module| !index.modules[module].conditions.is_empty())
    }

    /// Whether this entry is the marked item, or a part of it.
    fn is_own(&self, id: usize) -> bool {
        let own_module =
            self.own_entry.and_then(|own| if let Kind::Module(it) = self.entries[own].kind { Some(it) } else { None });
        Some(id) == self.own_entry
            || self.resolver.index.ancestors(self.entries[id].module).any(|it| Some(it) == own_module)
    }

    fn take(&mut self, Found { target, trail }: Found) {
        match target {
            Target::Unmarked(_) => return,
            Target::Marked(id) => self.add(id),
            Target::Library => self.library_imports.extend(trail.first()),
            Target::Crate(name) => {
                self.reached.crates.insert(name);
                self.reached.has_unseen_code = true;
            }
            Target::Module(_) => {}
        }
        for id in trail {
            if self.is_own(id) { self.reached.leads_back = true } else { _ = self.needed.insert(id) }
        }
    }

    fn add(&mut self, id: usize) {
        if self.is_own(id) {
            self.reached.leads_back = true;
        } else if self.needed.insert(id) {
            self.follow_all_in(id);
        }
    }

    fn follow_all_in(&mut self, id: usize) {
        let (entry, modules) = (&self.entries[id], &self.resolver.index.modules);
        let Some(item) = self.excerpt(id).parse() else { return };
        if let Some(refusal) = refusals(&item).first() {
            self.refuse(Some(id), &refusal.to_string());
        }
        // A macro that names a type could give it a destructor, or any other `impl`.
        let is_in_macro = || modules.iter().any(|module| !module.is_marked && module.macro_words.contains(&entry.name));
        self.reached.has_unseen_code |= matches!(entry.kind, Kind::Type) && is_in_macro();
        self.words.extend(words(&item));
        for mention in &Outside::of(&item, &Survey::of(&item)).mentions {
            self.follow(Some(entry.module), mention, Some(id));
        }
        if self.scopes.insert(entry.module) {
            let marked = self.resolver.index.ancestors(entry.module).take_while(|&module| modules[module].is_marked);
            marked.flat_map(|module| &modules[module].entries).for_each(|&id| self.add_if_it_acts_unnamed(id));
        }
    }

    /// A marked module's macros, globs and imports of traits affect its items without being named by them.
    fn add_if_it_acts_unnamed(&mut self, id: usize) {
        let entry = &self.entries[id];
        let path = match &entry.kind {
            Kind::Macro => return self.add(id),
            Kind::Glob(path) => path,
            Kind::Import(path) if may_be_trait(&entry.name) => path,
            _ => return,
        };
        let found = self.resolver.resolve(Some(entry.module), path).into_iter();
        for mut found in found.filter(|found| matches!(found.target, Target::Library | Target::Crate(_))) {
            found.trail.push(id);
            self.take(found);
        }
    }

    /// Takes a trait if needed code has it in scope, and has the name of one of its members.
    fn consider_trait(&mut self, id: usize) {
        let Some(Item::Trait(declared)) = self.entries[id].excerpt.parse() else { return };
        let is_used = declared.items.iter().any(|member| match member {
            TraitItem::Fn(method) => self.words.contains(&word(&method.sig.ident)),
            TraitItem::Const(constant) => self.words.contains(&word(&constant.ident)),
            _ => false,
        });
        for scope in self.scopes.clone().into_iter().filter(|_| is_used) {
            let imported = self.resolver.index.modules[scope].entries.iter().map(|&id| &self.entries[id]);
            let imported = imported.filter(|entry| matches!(&entry.kind, Kind::Import(path) if path.last().is_some_and(|last| declared.ident == last)));
            for name in imported.map(|entry| &entry.name).chain([&self.entries[id].name]) {
                let found = self.resolver.resolve(Some(scope), std::slice::from_ref(name)).into_iter();
                found.filter(|found| found.target == Target::Marked(id)).for_each(|found| self.take(found));
            }
        }
    }

    /// Takes an `impl`, marked or not, if it is of needed types and traits.
    fn consider_impl(&mut self, id: usize, header: &[String]) {
        if self.needed.contains(&id) {
            // More of its members may be needed by now.
            return self.follow_all_in(id);
        }
        if !self.needed.iter().any(|&other| header.contains(&self.entries[other].name)) {
            return;
        }
        let Some(Item::Impl(block)) = self.entries[id].excerpt.parse() else { return };
        let module = Some(self.entries[id].module);
        let mentions = |item: &Item| Outside::of(item, &Survey::of(item)).mentions;
        let is_at_hand = |found: &Found| match &found.target {
            Target::Marked(other) => self.needed.contains(other) || self.is_own(*other) || self.is_alias(*other),
            Target::Crate(name) => self.reached.crates.contains(name),
            Target::Library => true,
            Target::Unmarked(_) | Target::Module(_) => false,
        };
        let empty = Item::Impl(ItemImpl { items: Vec::new(), ..block.clone() });
        let name = block.trait_.as_ref().map(|(path, _)| last_word(path));
        // The GPU formats no text.
        if !mentions(&empty).iter().all(|mention| self.find(module, mention).iter().any(is_at_hand))
            || !refusals(&empty).is_empty()
            || name.as_deref().is_some_and(|name| name == "Display" || name == "Error")
        {
            return;
        }
        // A trait's `impl` may well be for the host alone. If the function does need it, the GPU's build fails without
        // it. That is not so of a destructor.
        if let Some(name) = name.filter(|name| name != "Drop") {
            let item = Item::Impl(block);
            let sure = mentions(&item).into_iter().filter(|mention| mention.certainty == Certainty::Sure);
            let mut obstacles = sure.filter_map(|mention| self.obstacle(&self.find(module, &mention)));
            if let Some(reason) = obstacles.next().or_else(|| refusals(&item).first().map(ToString::to_string)) {
                let place = self.entries[id].excerpt.place();
                self.reached.omission = Some(format!("The `impl {name}` at {place} was left out: {reason}"));
                self.reached.has_unseen_code = true;
                return;
            }
        }
        self.add(id);
    }

    /// An alias need not be named for its type to be.
    fn is_alias(&self, id: usize) -> bool {
        matches!(self.entries[id].excerpt.parse(), Some(Item::Type(_)))
    }

    /// An entry's text. Of a type's own `impl`, only the members that needed code names are wanted.
    fn excerpt(&self, id: usize) -> Excerpt {
        let is_inherent =
            matches!(&self.entries[id].kind, Kind::Impl(header) if !header.iter().any(|word| word == "for"));
        Excerpt { members: is_inherent.then(|| self.words.clone()), ..self.entries[id].excerpt.clone() }
    }

    /// Writes the needed parts of a module. The child that leads to the marked item comes last, and stays open.
    fn lay_out(&mut self, module: usize) {
        let index = self.resolver.index;
        let towards_home =
            self.home.and_then(|home| index.ancestors(home).find(|&it| index.modules[it].parent == Some(module)));
        for &id in &index.modules[module].entries {
            let entry = &self.entries[id];
            let has_needed = |child| {
                self.needed.iter().any(|&it| it == id || index.ancestors(self.entries[it].module).any(|it| it == child))
            };
            match &entry.kind {
                &Kind::Module(child) if Some(child) != towards_home && has_needed(child) => {
                    self.open(child, &index.modules[child].conditions);
                    self.reached.parts.push(Part::Close);
                }
                Kind::Module(_) => {}
                _ if !self.needed.contains(&id) => {}
                Kind::Import(_) | Kind::Glob(_) if !self.library_imports.contains(&id) => {
                    if matches!(&entry.kind, Kind::Import(path) if path.last() != Some(&entry.name)) {
                        self.reached.names.renamed.insert(entry.name.clone());
                    }
                    self.reached.parts.push(Part::Import(entry.excerpt.text.clone()));
                }
                _ => self.reached.parts.push(Part::Item(self.excerpt(id))),
            }
        }
        // The host is compiling that module, so its conditions hold.
        towards_home.into_iter().for_each(|child| self.open(child, ""));
    }

    fn open(&mut self, module: usize, conditions: &str) {
        let name = &self.resolver.index.modules[module].name;
        self.reached.names.modules.insert(name.trim_start_matches("r#").into());
        self.reached.parts.push(Part::Open(format!("{conditions}pub mod {name}")));
        self.lay_out(module);
    }
}
