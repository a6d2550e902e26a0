//! Links the PTX that rustc wrote into a module that the driver can load. Every edit to PTX is made here.
//!
//! Linking text, instead of LLVM's bitcode, means that a library is optimised once and not again for each function.

mod arrays;
mod object;

use std::collections::{BTreeMap, HashSet};

pub use object::Object;
use object::{Definition, Kind, is_in_word};
use rolling_kernels::{Entry, FOR_SM_80, KernelTraits, RECURSION_BYTES};

use super::Loops;
use super::toolchain::Failure;

/// The function of a device crate that returns its packed `KernelTraits`.
const TRAITS: &str = "rolling_traits";

/// Ends the thread if its stack is nearly used up. An overflow would destroy the CUDA context.
const CHECK_STACK: &str = "call rolling_check_stack;";

const KEEP_ROLLED: &str = r#".pragma "nounroll";"#;

/// Covers the registers that the driver's assembler spills to the stack, which PTX does not show.
const SPILL_BYTES: usize = 4 << 10;

pub struct Linked {
    /// Text that every kernel needs, and then the parts that only some do. Each part has a NUL and a line with its name
    /// before it, and comes after the parts that it names.
    pub ptx: String,
    pub traits: [u8; KernelTraits::PACKED_BYTES],
    /// The stack that a thread needs if any function can call itself. Otherwise it is 0, and the driver can tell.
    pub recursive_stack_bytes: usize,
}

/// Links `rolling-kernels`' own PTX: the tasks' kernels, and the routines that are loaded with the kernels that call
/// them. A routine for newer cards takes the name of the one that it replaces.
pub fn link_runtime(runtime: &Object, libraries: &[&Object]) -> Linked {
    let roots = runtime.definitions.keys().map(String::as_str).filter(|name| is_offered(runtime, name)).collect();
    let linker = Linker::gather("runtime", runtime, libraries, roots);
    let part = |name: &String| match &linker.definitions[name] {
        Definition { kind: Kind::Kernel, text, .. } => format!("\0{name}\n.visible {text}"),
        Definition { text, .. } => format!("\0{name}\n{}", text.replace(name, name.trim_end_matches(FOR_SM_80))),
    };
    Linked { ptx: linker.order.iter().map(part).collect(), traits: Default::default(), recursive_stack_bytes: 0 }
}

/// Whether the runtime's module has this kernel or routine. Rust's mangled names, which start with `_`, are its own.
fn is_offered(runtime: &Object, name: &str) -> bool {
    runtime.definitions.get(name).is_some_and(|definition| definition.is_exported && !name.starts_with('_'))
}

/// Links a function's kernels with what they need of `libraries`. They may also call the `runtime`'s routines.
pub fn link_function(ptx: &str, loops: Loops, runtime: &Object, libraries: &[&Object]) -> Result<Linked, Failure> {
    let own = Object::parse(ptx);
    let mut traits = [0; KernelTraits::PACKED_BYTES];
    let stated = own.definitions.get(TRAITS).into_iter().flat_map(|function| &function.uses);
    let bytes = stated.filter_map(|name| own.definitions.get(name)).flat_map(Definition::initial_bytes);
    traits.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);

    let kernels = own.definitions.iter().filter(|(_, definition)| definition.kind == Kind::Kernel);
    let mut linker = Linker::gather("", &own, libraries, kernels.map(|(name, _)| name.as_str()).collect());
    let is_foreign = |name: &&str| linker.undefined.contains(*name) && !is_offered(runtime, name);
    let declared = ptx.lines().filter(|line| line.starts_with(".extern .func") || line.starts_with(".extern .global"));
    if let Some(name) = declared.flat_map(|line| line.split(|character| !is_in_word(character))).find(is_foreign) {
        return Err(Failure::Code(format!("error: it needs the foreign symbol `{name}`")));
    }
    let mut traits = KernelTraits::unpack(traits);
    let frame_bytes = |entry: Entry| linker.definitions.get(entry.name()).map_or(0, Definition::frame_bytes);
    traits.doubts_lockstep |= frame_bytes(Entry::Fixed) > frame_bytes(Entry::Direct);
    for (entry, registers) in Entry::ALL.into_iter().zip(traits.registers) {
        if let Some(kernel) = linker.definitions.get_mut(entry.name()).filter(|_| registers > 0) {
            kernel.add_directive(&format!(".maxnreg {registers}"));
        }
    }
    // When the assembler removes the code for nulls, it forgets which loops were to stay rolled: all of the engine's.
    for entry in [Entry::General, Entry::Summarised, Entry::Scan]
        .into_iter()
        .filter(|_| matches!(loops, Loops::InPlan | Loops::Lowered))
    {
        linker.definitions.get_mut(entry.name()).into_iter().for_each(|kernel| kernel.add_directive(KEEP_ROLLED));
    }
    linker.definitions.values_mut().for_each(arrays::zero_by_words);
    linker.definitions.get_mut(Entry::Direct.name()).into_iter().for_each(arrays::share_frame);
    let recursive_stack_bytes = linker.guard_recursion();
    Ok(Linked { ptx: linker.write(), traits: traits.pack(), recursive_stack_bytes })
}

/// The definitions that some roots need, under names that are unique among all the objects.
#[derive(Default)]
struct Linker {
    definitions: BTreeMap<String, Definition>,
    /// Their names, each after those that it uses, unless they use each other.
    order: Vec<String>,
    undefined: HashSet<String>,
}

impl Linker {
    /// The private names of `own` get `prefix`, and those of each library get its number after that.
    fn gather(prefix: &str, own: &Object, libraries: &[&Object], mut roots: Vec<&str>) -> Self {
        let numbered = libraries.iter().enumerate().map(|(index, library)| (format!("{prefix}lib{index}"), *library));
        let objects = Vec::from_iter([(prefix.to_owned(), own)].into_iter().chain(numbered));
        let mut linker = Self::default();
        roots.sort_unstable();
        roots.into_iter().for_each(|root| _ = linker.add(&objects, 0, root));
        linker
    }

    /// Adds what `name` means in the object at `user`, and gives its linked name.
    fn add(&mut self, objects: &[(String, &Object)], user: usize, name: &str) -> Option<String> {
        let find = |index: usize| Some((index, objects[index].1.definitions.get(name)?));
        let exported = || (0..objects.len()).filter_map(find).find(|(_, definition)| definition.is_exported);
        let Some((home, definition)) = find(user).or_else(exported) else {
            self.undefined.insert(name.into());
            return None;
        };
        // The runtime's copy of a library's symbol must not clash with a function's.
        let keeps_name = definition.is_exported && (home == 0 || objects[0].0.is_empty());
        let linked = if keeps_name { name.into() } else { format!("{}{name}", objects[home].0) };
        if self.definitions.contains_key(&linked) {
            return Some(linked);
        }
        // It is entered first, so that a cycle of uses ends here.
        self.definitions.insert(linked.clone(), Definition { text: String::new(), uses: Vec::new(), ..*definition });
        let used = definition.uses.iter().filter_map(|used| Some((used.as_str(), self.add(objects, home, used)?)));
        let mut names: BTreeMap<&str, String> = used.collect();
        let uses = names.values().cloned().collect();
        names.insert(name, linked.clone());
        names.retain(|old, new| old != new);
        let text = if names.is_empty() { definition.text.clone() } else { renamed(&definition.text, &names) };
        self.definitions.insert(linked.clone(), Definition { text, uses, ..*definition });
        self.order.push(linked.clone());
        Some(linked)
    }

    /// Checks the stack in every function that can call itself, and gives the stack that a thread then needs.
    fn guard_recursion(&mut self) -> usize {
        let functions = self.definitions.iter().filter(|(_, definition)| definition.kind == Kind::Function);
        let recursive = Vec::from_iter(functions.map(|(name, _)| name.clone()).filter(|name| self.may_recurse(name)));
        for (_, function) in self.definitions.iter_mut().filter(|(name, _)| recursive.contains(name)) {
            function.add_first_statement(CHECK_STACK);
        }
        let frames = |kind| self.definitions.values().filter(move |of| of.kind == kind).map(Definition::frame_bytes);
        let frames = || frames(Kind::Kernel).max().unwrap_or(0) + frames(Kind::Function).sum::<usize>();
        if recursive.is_empty() { 0 } else { frames() + RECURSION_BYTES as usize + SPILL_BYTES }
    }

    /// A call through a pointer could lead anywhere.
    fn may_recurse(&self, function: &str) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![function]);
        while let Some(caller) = pending.pop() {
            let caller = &self.definitions[caller];
            if caller.calls_through_a_pointer() {
                return true;
            }
            pending.extend(caller.uses.iter().map(String::as_str).filter(|callee| seen.insert(*callee)));
        }
        seen.contains(function)
    }

    /// PTX wants everything declared before it is used.
    fn write(&self) -> String {
        let of_kind = |kind| self.order.iter().map(|name| &self.definitions[name]).filter(move |of| of.kind == kind);
        let declarations = of_kind(Kind::Function).flat_map(|function| [function.signature(), ";\n"]);
        let definitions = of_kind(Kind::Data).chain(of_kind(Kind::Function)).map(|definition| &*definition.text);
        let kernels = self.definitions.iter().filter(|(_, definition)| definition.kind == Kind::Kernel);
        let kernels = kernels.flat_map(|(name, kernel)| ["\0", name, "\n.visible ", &kernel.text]);
        declarations.chain(definitions).chain(kernels).collect()
    }
}

fn renamed(text: &str, names: &BTreeMap<&str, String>) -> String {
    let pieces = text.split_inclusive(|character| !is_in_word(character)).flat_map(|piece| {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        [names.get(word).map_or(word, String::as_str), &piece[word.len()..]]
    });
    pieces.collect()
}
