//! Collects the helpers that a function names, those that they name in turn, and the traits and `impl`s that go with them.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::Span;
use syn::{ImplItem, Item, TraitItem};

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
    /// The names of the needed types and traits.
    subjects: HashSet<&'a String>,
    /// The function's token that led to the code that is being followed.
    cause: Span,
    missed: &'a HashSet<String>,
    reached: Reached,
}

impl<'a> Gatherer<'a> {
    pub fn new(resolver: Resolver<'a>, site: Span, missed: &'a HashSet<String>) -> Self {
        let home = resolver.index.module_at(site);
        let own_entry = home.and_then(|home| resolver.index.marked_entry_at(home, site));
        let (needed, library_imports, words, subjects, reached) = Default::default();
        let (entries, scopes) = (&resolver.index.entries[..], home.into_iter().collect());
        Self {
            resolver,
            entries,
            home,
            own_entry,
            needed,
            library_imports,
            scopes,
            words,
            subjects,
            cause: site,
            missed,
            reached,
        }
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
                    _ if !entry.subjects.iter().any(|name| self.subjects.contains(name)) => {}
                    Kind::Impl => self.consider_impl(id),
                    _ => self.insist_on(id),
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
        Some(self.advice(unmarked.filter(|_| !found.iter().any(is_available))?))
    }

    /// How to bring an entry within reach.
    fn advice(&self, id: usize) -> String {
        let Entry { name, kind, excerpt, subjects, .. } = &self.entries[id];
        let (place, mark) = (excerpt.place(), "out of reach of the GPU's build; mark it `#[rolling_helper]`");
        match kind {
            Kind::Glob(_) => format!("a macro could hide what the `*` at {place} imports; import this by name"),
            Kind::Module(_) => {
                format!("the GPU's build cannot follow the `cfg_attr` at {place}; write a `#[cfg]` `mod` for each path")
            }
            Kind::Macro => format!(
                "the `impl` that a macro writes at {place} is out of reach of the GPU's build; put the macro and its \
                 call in a module marked `#[rolling_helper]`"
            ),
            Kind::Impl => format!("an `impl` is {mark}, at {place}"),
            _ if !subjects.is_empty() => format!("`{name}`, with the `impl` in it, is {mark}, at {place}"),
            _ => format!("`{name}` is {mark}, at {place}"),
        }
    }

    /// `user` is the helper that has the mention, or `None` for the marked item.
    fn follow(&mut self, module: Option<usize>, mention: &Mention, user: Option<usize>) {
        let mut found = self.find(module, mention);
        // What may not be a use at all must not bring in a crate or an import that does not build for the GPU, unless
        // rustc misses it. It would not miss a constant in a pattern, but take it for a variable.
        let is_sure = mention.certainty == Certainty::Sure && !user.is_some_and(|user| self.is_conditional(user));
        if !is_sure
            && !mention.may_be_constant_pattern
            && !mention.paths.iter().flatten().any(|it| self.missed.contains(it))
        {
            let is_foreign = |found: &mut Found| matches!(found.target, Target::Library | Target::Crate(_));
            if found.extract_if(.., is_foreign).count() > 0 {
                self.reached.doubts.extend(mention.paths.iter().flatten().cloned());
            }
        }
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
        !entry.conditions.is_empty() || modules.any(|module| !index.modules[module].conditions.is_empty())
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
        self.subjects.extend(matches!(entry.kind, Kind::Type | Kind::Trait).then_some(&entry.name));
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
            Kind::Import(path) if path.last().into_iter().chain([&entry.name]).any(|name| may_be_trait(name)) => path,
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

    /// Takes an `impl` if it is of needed types and traits.
    fn consider_impl(&mut self, id: usize) {
        let entry = &self.entries[id];
        if self.needed.contains(&id) && entry.is_marked {
            // More of its members may be needed by now.
            return self.follow_all_in(id);
        }
        let Some(Item::Impl(mut block)) = entry.excerpt.parse() else { return };
        let (members, name) =
            (std::mem::take(&mut block.items), block.trait_.as_ref().map(|(path, _)| last_word(path)));
        let is_at_hand = |found: &Found| match found.target {
            // An alias need not be named for its type to be.
            Target::Marked(other) | Target::Unmarked(other) if matches!(self.entries[other].kind, Kind::Alias) => true,
            Target::Marked(other) => self.needed.contains(&other) || self.is_own(other),
            Target::Unmarked(other) => matches!(self.entries[other].kind, Kind::Glob(_)),
            Target::Crate(ref name) => self.reached.crates.contains(name),
            Target::Library => true,
            Target::Module(_) => false,
        };
        let header = Item::Impl(block);
        let mut found = Outside::of(&header, &Survey::of(&header))
            .mentions
            .into_iter()
            .map(|it| self.find(Some(entry.module), &it));
        // A name that is not found is a glob's from another crate. For a marked `impl`, rustc then says what to import.
        if !found.all(|found| found.iter().any(is_at_hand) || found.is_empty() && entry.is_marked)
            || !refusals(&header).is_empty()
        {
            return;
        }
        let is_named = |member: &ImplItem| match member {
            ImplItem::Fn(method) => self.words.contains(&word(&method.sig.ident)),
            ImplItem::Const(constant) => self.words.contains(&word(&constant.ident)),
            other => matches!(other, ImplItem::Macro(_)),
        };
        let has = |name: &str| entry.subjects.iter().any(|word| word == name);
        let omission = match name.as_deref() {
            // The GPU formats no text.
            Some("Display" | "Error") => return,
            // Through it, a call of a method that the GPU's build lacks could reach the target's method of that name.
            Some(_) if has("Deref") || has("DerefMut") => {
                format!("It cannot use the `Deref` at {}; name the field instead", entry.excerpt.place())
            }
            _ if entry.is_marked || has("Drop") || members.iter().any(is_named) => return self.insist_on(id),
            // It may be for the host alone. If the function needs it, the GPU's build fails.
            Some(_) => format!("If it needs the `impl` at {}, mark that `#[rolling_helper]`", entry.excerpt.place()),
            None => return,
        };
        self.reached.omission = Some(omission);
    }

    /// Takes an item without which the GPU's build could succeed and mean something else.
    fn insist_on(&mut self, id: usize) {
        if self.entries[id].is_marked {
            return self.add(id);
        }
        self.reached.has_unseen_code = true;
        if self.is_conditional(id) {
            self.needed.insert(id);
        } else {
            self.refuse(None, &self.advice(id));
        }
    }

    /// An entry's text. Of a type's own `impl`, only the members that needed code names are wanted.
    fn excerpt(&self, id: usize) -> Excerpt {
        let Entry { kind, excerpt, .. } = &self.entries[id];
        Excerpt { members: matches!(kind, Kind::Impl).then(|| self.words.clone()), ..excerpt.clone() }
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
                // Only rustc can tell whether its conditions hold.
                Kind::Impl | Kind::Macro | Kind::Value | Kind::Type | Kind::Trait if !entry.is_marked => {
                    let error = format!("{}compile_error!({:?});", entry.conditions, self.advice(id));
                    self.reached.parts.push(Part::Import(error));
                }
                _ => {
                    self.reached.conditional_files.extend(self.is_conditional(id).then(|| entry.excerpt.file.clone()));
                    self.reached.parts.push(Part::Item(self.excerpt(id)));
                }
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
