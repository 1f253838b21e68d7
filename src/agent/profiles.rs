//! Loads the shipped profiles, and merges the user's own profile files over them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::profile::without_validation;
pub(super) use super::recognise::program_name;
use super::{FileReader, Profile};
use crate::config::corrected;

macro_rules! shipped {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../config/agents/", $name, ".toml")))),*] };
}

/// The name and TOML text of each profile that is compiled into the binary. Of two that name the same
/// program, the later one is used while the program's version is unknown.
const SHIPPED_PROFILES: &[(&str, &str)] = &shipped!(
    "claude",
    "codex",
    "gemini",
    "opencode2",
    "opencode",
    "cline",
    "copilot",
    "aider",
    "pi",
    "qwen",
    "kilo",
    "vibe",
    "kimi",
    "demo"
);

/// All loaded profiles: the shipped ones and the user's.
#[derive(Default)]
pub struct Profiles {
    entries: Vec<Entry>,
    /// Errors in the user's profile files. If an override is invalid, the shipped profile is used
    /// unchanged.
    pub load_errors: Vec<String>,
    /// Likely mistakes in profile files that did load.
    pub warnings: Vec<String>,
}

/// A known profile. Parsing all the shipped ones would slow every start, so each is parsed on first use.
struct Entry {
    /// Has at least the profile's name, its top-level keys, `launch.markers` and `launch.shared`. Those say
    /// which commands, variables and processes are the agent's.
    summary: Arc<Profile>,
    shipped_text: &'static str,
    whole: OnceLock<Arc<Profile>>,
}

impl Entry {
    fn shipped(name: &str, text: &'static str) -> Self {
        let summary = parse_summary(text);
        Self {
            summary: with_name(summary.expect("a test parses each shipped profile"), name),
            shipped_text: text,
            whole: OnceLock::new(),
        }
    }

    fn parsed(name: &str, profile: Profile) -> Self {
        let profile = with_name(profile, name);
        Self {
            summary: Arc::clone(&profile),
            shipped_text: "",
            whole: profile.into(),
        }
    }

    fn profile(&self) -> &Arc<Profile> {
        self.whole.get_or_init(|| {
            let profile = without_validation(|| parse_shipped(self.shipped_text));
            with_name(
                profile.expect("a test parses each shipped profile"),
                &self.summary.name,
            )
        })
    }
}

/// Whether a profile has none of the keys that say which agent it is for.
fn looks_like_an_override(profile: &Profile) -> bool {
    profile.title.is_empty()
        && profile.programs.is_empty()
        && profile.packages.is_empty()
        && profile.extends.is_none()
}

fn with_name(mut profile: Profile, name: &str) -> Arc<Profile> {
    profile.name = name.to_owned();
    if profile.title.is_empty() {
        profile.title = name.to_owned();
    }
    Arc::new(profile)
}

impl Profiles {
    /// Loads the shipped profiles, and the `.toml` files among the user's files, `own`.
    pub fn new(own: Vec<PathBuf>, files: &dyn FileReader) -> Self {
        let named = |path: PathBuf| {
            let file = path.file_name()?.to_str()?.to_lowercase();
            let name = file
                .strip_suffix(".toml")
                .filter(|name| !name.starts_with('.'))?;
            Some((name.to_owned(), path))
        };
        let mut own: BTreeMap<String, PathBuf> = own.into_iter().filter_map(named).collect();
        let mut profiles = Self::default();
        for (name, text) in SHIPPED_PROFILES {
            if !own
                .remove(*name)
                .is_some_and(|path| profiles.add(name, parse_with_override(text, &path, files)))
            {
                profiles.entries.push(Entry::shipped(name, text));
            }
        }
        for (name, path) in own {
            let read = parse_with_override("", &path, files);
            if read.as_ref().is_ok_and(looks_like_an_override) {
                let shipped: Vec<&str> = SHIPPED_PROFILES.iter().map(|it| it.0).collect();
                profiles.warnings.push(format!(
                    "{} changes no agent: to change a shipped profile, name the file after one of \
                     {}; to add a profile, give it `programs` or a `title`",
                    path.display(),
                    shipped.join(", ")
                ));
            }
            profiles.add(&name, read);
        }
        profiles
    }

    /// Adds a parsed profile, or records its error. Returns whether it was added.
    fn add(&mut self, name: &str, read: Result<Profile>) -> bool {
        match read {
            Ok(profile) => {
                self.entries.push(Entry::parsed(name, profile));
                true
            }
            Err(error) => {
                self.load_errors.push(format!("{error:#}"));
                false
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Profile>> {
        self.entries.iter().map(Entry::profile)
    }

    /// The profiles that have a program for which `is_wanted` holds.
    pub fn with_program(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = &Arc<Profile>> {
        (self.entries.iter())
            .filter(move |entry| entry.summary.programs.iter().any(|name| is_wanted(name)))
            .map(Entry::profile)
    }

    /// The variables by which any agent tells the programs that it starts that they run inside it.
    pub fn child_marker_variables(&self) -> impl Iterator<Item = &String> {
        (self.entries.iter()).flat_map(|entry| &entry.summary.launch.child_marker_variables)
    }

    /// The arguments that mark a process which several panes of any agent may use.
    pub fn shared_process_arguments(&self) -> impl Iterator<Item = &String> {
        (self.entries.iter()).flat_map(|entry| &entry.summary.launch.shared_process_arguments)
    }

    /// Finds a profile by name, ignoring case. The error lists the known names.
    pub fn find_by_name(&self, name: &str) -> Result<Arc<Profile>> {
        (self.entries.iter())
            .find(|entry| entry.summary.name.eq_ignore_ascii_case(name))
            .map(|entry| Arc::clone(entry.profile()))
            .with_context(|| {
                let known: Vec<&str> = self.entries.iter().map(|it| &*it.summary.name).collect();
                format!(
                    "there is no profile named {name:?}; the profiles are {}",
                    known.join(", ")
                )
            })
    }

    /// The profile of the agent that a command starts, directly or through runners such as `env`.
    /// `None` also if the command runs the agent non-interactively.
    pub fn for_command(&self, command: &[String]) -> Option<Arc<Profile>> {
        let (profile, interactive) = self.recognise(command)?;
        interactive.then(|| Arc::clone(profile))
    }

    /// Whether a command runs an agent non-interactively, as for a single prompt.
    pub fn is_non_interactive_command(&self, command: &[String]) -> bool {
        self.recognise(command)
            .is_some_and(|(_, interactive)| !interactive)
    }

    /// The profile of a process that is itself an agent. `None` for a runner, such as `npx`, that only
    /// starts one.
    pub fn for_process(&self, command: &[String]) -> Option<Arc<Profile>> {
        let profile = self.for_command(command)?;
        let at = profile.program_index(command)?;
        let program = program_name(&command[0]).to_lowercase();
        let interprets = ["node", "bun", "deno", "python"]
            .iter()
            .any(|name| program.starts_with(name));
        (at == 0 || interprets || command[at] == "demo-agent").then_some(profile)
    }

    /// The profiles for other major versions of `program` than the one that `profile` is for.
    pub fn other_versions<'a>(
        &'a self,
        profile: &'a Profile,
        program: &'a str,
    ) -> impl Iterator<Item = &'a Arc<Profile>> {
        let major = |profile: &Profile| major_version(&profile.tested_version);
        self.with_program(move |name| name == program_name(program))
            .filter(move |other| {
                (major(other).zip(major(profile))).is_some_and(|(theirs, ours)| theirs != ours)
            })
    }

    /// Finds the profile of the agent that a command starts, and whether it runs interactively.
    fn recognise(&self, command: &[String]) -> Option<(&Arc<Profile>, bool)> {
        self.entries.iter().rev().find_map(|entry| {
            let at = entry.summary.program_index(command)?;
            let profile = entry.profile();
            Some((profile, profile.launch.is_interactive(&command[at + 1..])))
        })
    }
}

/// The first number of a version, such as 2 for `2.2.5`.
pub fn major_version(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

fn parse_shipped(text: &str) -> Result<Profile> {
    from_table(DeTable::parse(text)?.into_inner())
}

/// Parses a shipped profile only to the end of its first table, which is `[launch]`.
fn parse_summary(text: &str) -> Result<Profile> {
    let end = (text.match_indices("\n[").nth(1)).map_or(text.len(), |(at, _)| at);
    let mut table = DeTable::parse(&text[..end])?.into_inner();
    table.remove("extends");
    if let Some(DeValue::Table(launch)) = table.get_mut("launch").map(Spanned::get_mut) {
        let kept = ["markers", "shared"].map(|key| launch.remove_entry(key));
        *launch = kept.into_iter().flatten().collect();
    }
    from_table(table)
}

fn from_table(table: DeTable) -> Result<Profile> {
    let table = Spanned::new(0..0, resolve_extends(table)?);
    Ok(Profile::deserialize(toml::Deserializer::from(table))?)
}

/// Parses the user's file at `path`, merged over the `shipped` TOML text.
fn parse_with_override(shipped: &str, path: &Path, files: &dyn FileReader) -> Result<Profile> {
    let text = files.read(path)?;
    // Read alone first, since the merged table has no line numbers.
    let own = corrected::<Profile>(path, &text)?;
    let mut table = DeTable::parse(shipped)?.into_inner();
    merge_toml(&mut table, DeTable::parse(&own)?.into_inner());
    from_table(table).with_context(|| path.display().to_string())
}

/// Merges a profile over the shipped one that it `extends`. The keys that identify the agent are not
/// inherited.
fn resolve_extends(table: DeTable) -> Result<DeTable> {
    let Some(name) = table
        .get("extends")
        .and_then(|name| name.get_ref().as_str())
    else {
        return Ok(table);
    };
    let (_, text) = SHIPPED_PROFILES
        .iter()
        .find(|(shipped, _)| shipped.eq_ignore_ascii_case(name))
        .with_context(|| format!("it extends {name:?}, and no shipped profile has that name"))?;
    let mut base = resolve_extends(DeTable::parse(text)?.into_inner())?;
    for key in ["title", "programs", "packages", "tested"] {
        base.remove(key);
    }
    merge_toml(&mut base, table);
    Ok(base)
}

fn merge_toml<'a>(base: &mut DeTable<'a>, over: DeTable<'a>) {
    for (key, value) in over {
        let span = value.span();
        match (base.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(inner)), DeValue::Table(value)) => merge_toml(inner, value),
            (_, value) => drop(base.insert(key, Spanned::new(span, value))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_names_the_same_commands_and_variables_as_its_profile() {
        for (name, text) in SHIPPED_PROFILES {
            let entry = Entry::shipped(name, text);
            let names = |it: &Profile| {
                [
                    &it.programs,
                    &it.packages,
                    &it.launch.child_marker_variables,
                    &it.launch.shared_process_arguments,
                ]
                .map(Vec::clone)
            };
            assert_eq!(names(&entry.summary), names(entry.profile()), "{name}");
        }
    }
}
