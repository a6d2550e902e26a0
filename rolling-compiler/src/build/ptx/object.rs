//! Splits the PTX that rustc writes for one crate into its functions, kernels and data.

use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Kernel,
    Function,
    Data,
}

pub struct Definition {
    pub kind: Kind,
    /// Whether other crates can name it.
    pub is_exported: bool,
    /// Without comments or indentation. A function's body starts at the first line that is just `{`.
    pub text: String,
    /// The symbols that `text` names, apart from its own.
    pub uses: Vec<String>,
}

/// One crate's PTX.
pub struct Object {
    pub definitions: HashMap<String, Definition>,
}

impl Object {
    pub fn parse(ptx: &str) -> Self {
        let (mut definitions, mut lines) = (HashMap::new(), ptx.lines());
        while let Some(first) = lines.next() {
            let is_exported = first.starts_with(".visible ");
            let first = first.trim_start_matches(".visible ").trim_start_matches(".weak ");
            let kind = match first.split(' ').next() {
                Some(".entry") => Kind::Kernel,
                Some(".func") => Kind::Function,
                Some(".global" | ".const") => Kind::Data,
                _ => continue,
            };
            let first = first.split("//").next().unwrap_or(first).trim_end();
            let name = declared_name(first, kind);
            let mut definition = Definition { kind, is_exported, text: format!("{first}\n"), uses: Vec::new() };
            if kind == Kind::Data {
                definition.uses.extend(symbols(first.split_once('=').map_or("", |(_, value)| value)));
            } else if !definition.read_body(&mut lines) {
                continue;
            }
            definitions.insert(name.to_owned(), definition);
        }
        Self { definitions }
    }
}

impl Definition {
    /// Takes the rest of a function from `lines`. It gives `false` for a declaration that has no body.
    fn read_body<'a>(&mut self, lines: &mut impl Iterator<Item = &'a str>) -> bool {
        let mut is_in_body = false;
        for line in lines {
            if !is_in_body && line.ends_with(';') {
                return false;
            }
            is_in_body |= line == "{";
            let statement = line.trim_ascii_start();
            if statement.is_empty() || statement.starts_with("//") {
                continue;
            }
            // Only these instructions can name a function or data. Looking no further keeps this quick.
            if is_in_body
                && matches!(statement.as_bytes(), [b'm', b'o', b'v', ..] | [b'c', b'a', ..] | [b'l', b'd', ..])
            {
                self.uses.extend(symbols(statement));
            }
            // A scope inside the body must not be taken for the body's own start.
            self.text.push_str(if statement == "{" && line != "{" { "{ " } else { statement });
            self.text.push('\n');
            if line == "}" {
                break;
            }
        }
        true
    }

    /// The part before the body.
    pub fn signature(&self) -> &str {
        self.text.split_once("\n{\n").map_or(&self.text, |(signature, _)| signature)
    }

    /// Puts `line` at the end of the signature.
    pub fn add_directive(&mut self, line: &str) {
        self.text.insert_str(self.signature().len() + 1, &format!("{line}\n"));
    }

    /// Puts `line` at the start of the body.
    pub fn add_first_statement(&mut self, line: &str) {
        self.text.insert_str(self.signature().len() + 3, &format!("{line}\n"));
    }

    pub fn calls_through_a_pointer(&self) -> bool {
        self.text.contains(".callprototype")
    }

    /// The bytes of a function's own stack frame.
    pub fn frame_bytes(&self) -> usize {
        let size = || self.text.split_once("__local_depot")?.1.split_once('[')?.1.split_once(']')?.0.parse().ok();
        size().unwrap_or(0)
    }

    /// The bytes that data starts with. PTX leaves out any zeros at the end.
    pub fn initial_bytes(&self) -> impl Iterator<Item = u8> {
        let list = self.text.split(['{', '}']).nth(1).unwrap_or_default();
        list.split(',').filter_map(|byte| byte.trim().parse().ok())
    }
}

fn declared_name(line: &str, kind: Kind) -> &str {
    let before = if kind == Kind::Data { line.split(['[', '=', ';']).next().unwrap_or(line) } else { line };
    before.trim_end_matches(['(', ')', ' ']).rsplit(' ').next().unwrap_or_default()
}

/// Whether a character can be part of a name, a register or an instruction.
pub fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

/// The words of a statement that may be symbols: not its instruction, registers, numbers or parameters.
fn symbols(statement: &str) -> impl Iterator<Item = String> {
    // Most statements end in a register, or in an address that is in one, and so have none.
    let is_register = |operand: &str| operand.trim_start_matches([' ', '[']).starts_with('%');
    let may_have_any = statement.starts_with("call") || !statement.rsplit(',').next().is_some_and(is_register);
    let is_symbol = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_' || first == '$')
            && !word.contains('.')
            && !word.contains("_param_")
    };
    let words = if may_have_any { statement } else { "" }.split(|character| !is_in_word(character));
    words.filter(is_symbol).map(String::from)
}
