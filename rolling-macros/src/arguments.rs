//! Reads the command line of the rustc that the macro is running in.

/// The options that are read here and may have their value in the next word, and those whose value looks like a source.
const WITH_VALUE: [&str; 8] = ["--edition", "--cfg", "--crate-name", "--extern", "--out-dir", "--emit", "-o", "-L"];

/// The arguments, with each option joined to its value as `-Cname=value` or `--name=value`.
pub struct Arguments(Vec<String>);

impl Arguments {
    pub fn of_this_process() -> Self {
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        // `@path` stands for the lines of that file.
        let mut words = words.flat_map(|word| {
            let listed = word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
            listed.map_or(vec![word], |text| text.lines().map(String::from).collect())
        });
        let joined = std::iter::from_fn(|| {
            let word = words.next()?;
            Some(match word.as_str() {
                "-C" | "--codegen" => format!("-C{}", words.next()?),
                "-O" => "-Copt-level=3".into(),
                option if WITH_VALUE.contains(&option) => format!("{word}={}", words.next()?),
                _ => word.replace("--codegen=", "-C"),
            })
        });
        Self(joined.collect())
    }

    /// The value of each use of an option. It is empty where the option stands alone.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        let pairs = self.0.iter().map(|given| given.split_once('=').unwrap_or((given, "")));
        pairs.filter(move |(name, _)| name.replace('_', "-") == option).map(|(_, value)| value)
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.values(option).last()
    }

    pub fn switch(&self, option: &str) -> Option<bool> {
        self.value(option).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    /// The file that rustc was asked to compile.
    pub fn source(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|word| !word.starts_with('-') && word.ends_with(".rs"))
    }
}
