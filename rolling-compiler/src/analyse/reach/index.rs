//! Lists the modules of the user's crate and the items in each, from its source files.
//!
//! Items are only cut apart here, not parsed, since most are never needed. The list is plain text, because a macro's
//! tokens do not outlive the call in which they were made.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, LineColumn, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ImplItem, Item};

use crate::analyse::names::{Imports, Survey, word, words};
use crate::parse::MARKS;

/// The modules, of which the first is the crate's root.
#[derive(Default)]
pub struct Index {
    pub modules: Vec<Module>,
    pub entries: Vec<Entry>,
    /// The words of the headers of all `impl`s of `Drop`.
    pub with_drop: HashSet<String>,
    files: Vec<PathBuf>,
    /// The words of the headers of the `impl`s that each `macro_rules!` writes.
    macros: HashMap<String, Vec<String>>,
}

#[derive(Default)]
pub struct Module {
    /// As it is written, with any `r#`.
    pub name: String,
    pub parent: Option<usize>,
    /// Its `cfg` attributes.
    pub conditions: String,
    /// Whether it has a mark, which covers all that is in it.
    pub is_marked: bool,
    /// Its place in the `entries`.
    pub entries: Vec<usize>,
    /// Whether a macro is called among its items. What that declares cannot be seen.
    pub calls_macros: bool,
    /// Whether its file depends on a `cfg_attr`, and so is not read.
    pub is_unread: bool,
    file: usize,
    /// Where its contents are, unless they are the whole file.
    extent: Option<Range<LineColumn>>,
}

/// One item, or one of the names that a `use` brings in.
pub struct Entry {
    pub module: usize,
    pub name: String,
    pub kind: Kind,
    pub is_marked: bool,
    pub is_private: bool,
    /// Its `cfg` attributes.
    pub conditions: String,
    /// The words of its header if it is an `impl`, or else of the headers of the `impl`s that it has or writes. Those
    /// that a rename or an alias stands for are added.
    pub subjects: Vec<String>,
    pub excerpt: Excerpt,
    extent: Range<LineColumn>,
}

pub enum Kind {
    /// A function, a constant or a static.
    Value,
    Type,
    Alias,
    Trait,
    Impl,
    Macro,
    Module(usize),
    Import(Vec<String>),
    Glob(Vec<String>),
}

/// An item's source text, and where it starts.
#[derive(Clone)]
pub struct Excerpt {
    pub text: String,
    pub file: String,
    pub start: LineColumn,
    /// For an `impl`, the names of the members that are needed. A trait's has all of its members.
    pub members: Option<HashSet<String>>,
}

impl Excerpt {
    /// `None` if it has a syntax error, which rustc reports.
    pub fn parse(&self) -> Option<Item> {
        let mut item = syn::parse_str(&self.text).ok()?;
        if let (Item::Impl(block), Some(needed)) = (&mut item, &self.members)
            && block.trait_.is_none()
        {
            block.items.retain(|member| match member {
                ImplItem::Fn(method) => needed.contains(&word(&method.sig.ident)),
                ImplItem::Const(constant) => needed.contains(&word(&constant.ident)),
                _ => true,
            });
        }
        Some(item)
    }

    /// The place in the file of a place in the text.
    pub fn locate(&self, LineColumn { line, column }: LineColumn) -> LineColumn {
        LineColumn { line: self.start.line + line - 1, column: column + if line == 1 { self.start.column } else { 0 } }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.start.line)
    }
}

/// Runs `read`, in which parsed text gets its own lines and columns. Inside a macro, every token would otherwise be
/// placed at the macro's call. Tokens must not pass into or out of `read`.
pub fn with_real_spans<T>(read: impl FnOnce() -> T) -> T {
    proc_macro2::fallback::force();
    let result = read();
    proc_macro2::fallback::unforce();
    result
}

/// Whether any Rust file under `directory` may have a helper. This takes much less time than an `Index`.
pub fn mentions_helpers(directory: &Path) -> bool {
    let listed = fs::read_dir(Path::new(".").join(directory)).into_iter().flatten().flatten();
    listed.into_iter().any(|found| match found.file_name().to_string_lossy() {
        name if name.ends_with(".rs") => fs::read_to_string(found.path()).is_ok_and(|text| text.contains(MARKS[1])),
        name if name.starts_with('.') || name == "target" => false,
        _ => found.file_type().is_ok_and(|kind| kind.is_dir()) && mentions_helpers(&found.path()),
    })
}

/// A file that is being read.
struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Index {
    pub fn read(root: Option<&Path>) -> Self {
        let mut index = Self { modules: vec![Module::default()], ..Self::default() };
        if let Some(root) = root {
            with_real_spans(|| {
                index.read_file(0, root, root.parent().unwrap_or(root));
                index.complete_subjects();
            });
        }
        index
    }

    fn complete_subjects(&mut self) {
        let mut meanings = HashMap::<String, Vec<String>>::new();
        for entry in &self.entries {
            let meant = match &entry.kind {
                Kind::Import(path) => path.last().cloned().into_iter().collect(),
                Kind::Alias => entry.excerpt.text.parse().map_or(Vec::new(), |alias: TokenStream| words(&alias)),
                _ => continue,
            };
            meanings.entry(entry.name.clone()).or_default().extend(meant);
        }
        for Entry { subjects, .. } in &mut self.entries {
            while let Some(new) =
                subjects.iter().filter_map(|name| meanings.get(name)).flatten().find(|name| !subjects.contains(name))
            {
                subjects.push(new.clone());
            }
            if subjects.iter().any(|word| word == "Drop") {
                self.with_drop.extend(subjects.iter().cloned());
            }
        }
    }

    /// The words of the headers of the `impl`s among these tokens, and of the calls of macros that write some.
    fn subjects_in(&self, tokens: &[TokenTree]) -> Vec<String> {
        let mut subjects = Vec::new();
        let words_of = |tokens: &[TokenTree]| words(&TokenStream::from_iter(tokens.iter().cloned()));
        let starts_item = |before: &[TokenTree]| match before.last() {
            Some(TokenTree::Group(group)) => group.delimiter() != Delimiter::Parenthesis,
            last => last.is_none_or(|last| is(last, &[";", "unsafe", "*"])),
        };
        for (at, token) in tokens.iter().enumerate() {
            match (token, &tokens[at + 1..]) {
                (TokenTree::Group(group), _) => subjects.extend(self.subjects_in(&Vec::from_iter(group.stream()))),
                (TokenTree::Ident(keyword), rest) if keyword == "impl" && starts_item(&tokens[..at]) => {
                    let end = rest.iter().position(|token| is_group(token, Delimiter::Brace));
                    let header = words_of(&rest[..end.unwrap_or(0)]);
                    // A type that is declared in this block cannot be a helper.
                    let is_local =
                        |pair: &[TokenTree]| is(&pair[0], &["struct", "enum"]) && header.contains(&pair[1].to_string());
                    if !tokens.windows(2).any(is_local) {
                        subjects.extend(header);
                    }
                }
                (TokenTree::Ident(name), [bang, arguments, ..]) if is(bang, &["!"]) => {
                    let written = self.macros.get(&word(name)).filter(|written| !written.is_empty());
                    subjects
                        .extend(written.into_iter().flat_map(|written| [written.clone(), words(arguments)].concat()));
                }
                _ => {}
            }
        }
        subjects
    }

    /// The innermost module that has this token, not counting one whose own name it is.
    pub fn module_at(&self, token: Span) -> Option<usize> {
        let path = token.local_file()?.canonicalize().ok()?;
        let file = self.files.iter().position(|known| *known == path)?;
        let has_it = |module: &Module| module.extent.as_ref().is_none_or(|extent| extent.contains(&token.start()));
        self.modules.iter().rposition(|module| module.file == file && has_it(module))
    }

    /// The marked item of `module` that has this token.
    pub fn marked_entry_at(&self, module: usize, token: Span) -> Option<usize> {
        let has_it = |entry: &Entry| entry.is_marked && entry.extent.contains(&token.start());
        self.modules[module].entries.iter().copied().find(|&entry| has_it(&self.entries[entry]))
    }

    /// `module`, its parent, and so on up to the root.
    pub fn ancestors(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(module), |&module| self.modules[module].parent)
    }

    /// `directory` is where the files of its own modules are. A file that cannot be read is left for rustc to report.
    fn read_file(&mut self, module: usize, path: &Path, directory: &Path) -> Option<()> {
        let canonical = path.canonicalize().ok().filter(|canonical| !self.files.contains(canonical))?;
        let text = fs::read_to_string(path).ok()?;
        let text = text.trim_start_matches('\u{feff}');
        self.modules[module].file = self.files.len();
        self.files.push(canonical);
        self.read_items(module, text.parse().ok()?, &Source { path, text }, directory);
        Some(())
    }

    fn read_items(&mut self, module: usize, tokens: TokenStream, source: &Source, directory: &Path) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let Some(item) = Outline::take(&mut rest) {
            let (first, last) = (item.tokens[0].span(), item.tokens[item.tokens.len() - 1].span());
            let is_marked =
                self.modules[module].is_marked || MARKS.iter().any(|mark| item.attribute(mark).next().is_some());
            let conditions = String::from_iter(item.attribute("cfg").map(|condition| format!("#{condition} ")));
            let text = source.text.get(first.byte_range().start..last.byte_range().end).unwrap_or_default();
            let name = item
                .body
                .iter()
                .skip(1)
                .map(ToString::to_string)
                .find(|word| word != "mut" && word != "!")
                .unwrap_or_default();
            let declared = |kind| vec![(name.trim_start_matches("r#").to_owned(), kind, text.to_owned())];
            let keyword = item.keyword();
            let mut subjects = if keyword == "mod" { Vec::new() } else { self.subjects_in(item.body) };
            if keyword == "macro_rules" {
                self.macros.entry(name.clone()).or_default().append(&mut subjects);
            }
            let entries = match keyword.as_str() {
                "fn" | "const" | "static" => declared(Kind::Value),
                "struct" | "enum" | "union" => declared(Kind::Type),
                "type" => declared(Kind::Alias),
                "trait" => declared(Kind::Trait),
                "impl" => vec![(String::new(), Kind::Impl, text.into())],
                "use" => imports(text, &conditions),
                "mod" => {
                    let (name, conditions, file) = (name.clone(), conditions.clone(), self.modules[module].file);
                    let child = Module { name, parent: Some(module), conditions, is_marked, file, ..Module::default() };
                    declared(Kind::Module(self.read_module(child, &item, source, directory)))
                }
                "macro_rules" if self.modules[module].is_marked => declared(Kind::Macro),
                _ => {
                    self.modules[module].calls_macros |=
                        keyword != "macro_rules" && item.body.iter().any(|token| is(token, &["!"]));
                    vec![(String::new(), Kind::Macro, text.into())]
                }
            };
            for (name, kind, text) in entries {
                let excerpt =
                    Excerpt { text, file: source.path.display().to_string(), start: first.start(), members: None };
                let (is_private, conditions, subjects, extent) =
                    (item.is_private, conditions.clone(), subjects.clone(), first.start()..last.end());
                self.modules[module].entries.push(self.entries.len());
                self.entries.push(Entry {
                    module,
                    name,
                    kind,
                    is_marked,
                    is_private,
                    conditions,
                    subjects,
                    excerpt,
                    extent,
                });
            }
        }
    }

    fn read_module(&mut self, module: Module, item: &Outline, source: &Source, directory: &Path) -> usize {
        let (id, name) = (self.modules.len(), module.name.trim_start_matches("r#").to_owned());
        let is_at_top_of_file = module.parent.is_some_and(|parent| self.modules[parent].extent.is_none());
        self.modules.push(module);
        let stated = item.attribute("path").find_map(|attribute| attribute.stream().into_iter().last());
        let stated = stated
            .and_then(|path| syn::parse2::<syn::LitStr>(path.into()).ok())
            .map(|path| source.path.parent().filter(|_| is_at_top_of_file).unwrap_or(directory).join(path.value()));
        let own_directory = directory.join(&name);
        if item.attribute("cfg_attr").any(|attribute| words(attribute).iter().any(|word| word == "path")) {
            (self.modules[id].is_unread, self.modules[id].file) = (true, usize::MAX);
            return id;
        }
        if let Some(TokenTree::Group(contents)) = item.body.last() {
            self.modules[id].extent = Some(contents.span().start()..contents.span().end());
            self.read_items(id, contents.stream(), source, &stated.unwrap_or(own_directory));
            return id;
        }
        // No token is in a module whose file is missing.
        self.modules[id].file = usize::MAX;
        match stated {
            Some(path) => self.read_file(id, &path, path.parent().unwrap_or(directory)),
            None => [directory.join(format!("{name}.rs")), own_directory.join("mod.rs")]
                .iter()
                .find_map(|path| self.read_file(id, path, &own_directory)),
        };
        id
    }
}

/// Each name and glob of a `use` item, as a `use` of its own.
fn imports(text: &str, conditions: &str) -> Vec<(String, Kind, String)> {
    let Ok(Item::Use(item)) = syn::parse_str(text) else { return Vec::new() };
    let start = format!("{conditions}{} use {}", item.vis.to_token_stream(), item.leading_colon.to_token_stream());
    let written = |path: &[syn::Ident]| Vec::from_iter(path.iter().map(ToString::to_string)).join("::");
    let segments = |path: &[syn::Ident]| {
        item.leading_colon.map(|_| String::new()).into_iter().chain(path.iter().map(word)).collect()
    };
    let imports = Imports::of(&[&Item::Use(item.clone())], &Survey::default());
    let named = imports.known.iter().filter(|import| !import.is_from_glob).map(|import| {
        let text = format!("{start}{} as {};", written(&import.path), import.name);
        (word(&import.name), Kind::Import(segments(&import.path)), text)
    });
    let globs = imports
        .globs
        .iter()
        .map(|path| (String::new(), Kind::Glob(segments(path)), format!("{start}{}::*;", written(path))));
    named.chain(globs).collect()
}

fn is(token: &TokenTree, words: &[&str]) -> bool {
    match token {
        TokenTree::Ident(ident) => words.iter().any(|word| ident == word),
        TokenTree::Punct(sign) => words.iter().any(|word| word.starts_with(sign.as_char())),
        _ => false,
    }
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

/// The tokens of one item.
struct Outline<'a> {
    tokens: &'a [TokenTree],
    attributes: &'a [TokenTree],
    is_private: bool,
    /// From the keyword that says what it is.
    body: &'a [TokenTree],
}

impl<'a> Outline<'a> {
    /// Takes the first item from `tokens`.
    fn take(tokens: &mut &'a [TokenTree]) -> Option<Self> {
        // These attributes are the module's own.
        while let [hash, bang, _, rest @ ..] = *tokens
            && is(hash, &["#"])
            && is(bang, &["!"])
        {
            *tokens = rest;
        }
        let all = *tokens;
        let attributes = &all[..2 * all.chunks(2).take_while(|pair| pair.len() == 2 && is(&pair[0], &["#"])).count()];
        let (mut body, is_private) = (&all[attributes.len()..], !is(all.get(attributes.len())?, &["pub"]));
        while let [first, second, ..] = body
            && (is(first, &["pub", "unsafe", "async", "extern"])
                || is(first, &["const"]) && is(second, &["fn", "unsafe", "async", "extern"])
                || is_group(first, Delimiter::Parenthesis)
                || matches!(first, TokenTree::Literal(_)))
        {
            body = &body[1..];
        }
        let ends_at_brace = !is(&body[0], &["use", "const", "static", "type"]);
        let last =
            body.iter().position(|token| is(token, &[";"]) || ends_at_brace && is_group(token, Delimiter::Brace))?;
        *tokens = &body[last + 1..];
        Some(Self { tokens: &all[..all.len() - tokens.len()], attributes, is_private, body: &body[..=last] })
    }

    fn keyword(&self) -> String {
        self.body[0].to_string()
    }

    /// The brackets of each attribute whose path ends in `name`.
    fn attribute(&self, name: &str) -> impl Iterator<Item = &proc_macro2::Group> {
        self.attributes.iter().filter_map(move |token| {
            let TokenTree::Group(brackets) = token else { return None };
            let has_it =
                brackets.stream().into_iter().any(|token| matches!(token, TokenTree::Ident(word) if word == name));
            has_it.then_some(brackets)
        })
    }
}
