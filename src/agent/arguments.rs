//! Parses the user's command line for an agent into the program, its flags and a first prompt.

use std::collections::BTreeMap;
use std::path::Path;

use super::FileReader;
use super::profile::{LaunchConfig, Profile};
use super::profiles::program_name;

/// A flag with its values, or one positional argument.
struct ArgumentGroup<'a> {
    name: &'a str,
    words: &'a [String],
}

impl LaunchConfig {
    /// Splits arguments into flags with their values, and positional arguments.
    fn group_arguments<'a>(&self, mut words: &'a [String]) -> Vec<ArgumentGroup<'a>> {
        let mut groups = Vec::new();
        while let Some(word) = words.first() {
            let values = words[1..]
                .iter()
                .take_while(|next| !next.starts_with('-') || next.contains(' '))
                .count();
            let length = match word {
                _ if word == "--" => words.len(),
                _ if self.multi_value_flags.contains(word) => 1 + values,
                _ if self.single_value_flags.contains(word) => 1 + values.min(1),
                _ if self.is_unknown_long_flag(word) && values > 0 && !words[1].contains(' ') => 2,
                _ => 1,
            };
            let name = if word.starts_with('-') {
                word.split('=').next().unwrap_or(word)
            } else {
                word
            };
            groups.push(ArgumentGroup {
                name,
                words: &words[..length],
            });
            words = &words[length..];
        }
        groups
    }

    /// Whether a word is a long flag that the profile does not list as a switch. Such a flag, probably from
    /// a later release, is assumed to take a value unless text with spaces follows it.
    fn is_unknown_long_flag(&self, word: &String) -> bool {
        let known = [
            &self.switches,
            &self.flags_dropped_on_restart,
            &self.conversation_selecting_flags,
            &self.non_interactive_arguments,
        ];
        word.starts_with("--")
            && !word.contains('=')
            && !self.switches.is_empty()
            && !known.iter().any(|flags| flags.contains(word))
    }

    /// Whether the arguments contain any of these flags or subcommands. Values of flags do not count.
    pub(super) fn contains_any_flag(&self, arguments: &[String], names: &[String]) -> bool {
        self.group_arguments(arguments)
            .iter()
            .any(|group| names.iter().any(|name| name == group.name))
    }

    /// Removes the flags that `is_wanted` accepts, and returns them. Each has its value after a space.
    pub(super) fn take_flags(
        &self,
        arguments: &mut Vec<String>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let (mut taken, mut kept) = (Vec::new(), Vec::new());
        for group in self.group_arguments(arguments) {
            let mut flag = group.words.join(" ");
            if flag[group.name.len()..].starts_with('=') {
                flag = flag.replacen('=', " ", 1);
            }
            if is_wanted(&flag) {
                taken.push(flag);
            } else {
                kept.extend_from_slice(group.words);
            }
        }
        *arguments = kept;
        taken
    }

    /// The folder that a flag tells the agent to work in.
    pub fn folder_from_flags(&self, arguments: &[String]) -> Option<String> {
        let mut flags = self.working_folder_flags.iter();
        flags.find_map(|flag| remove_flag(&mut arguments.to_vec(), flag))
    }

    /// Splits arguments into those that may be stored for a restart, and the flags whose values may be
    /// secret.
    pub fn without_secrets(&self, arguments: &[String]) -> (Vec<String>, BTreeMap<String, String>) {
        let mut public = arguments.to_vec();
        let mut secret = BTreeMap::new();
        for flag in &self.secret_flags {
            secret.extend(remove_flag(&mut public, flag).map(|value| (flag.clone(), value)));
        }
        // Inline JSON settings can contain API keys too.
        if let Some(flag) = self.settings.as_ref().and_then(|it| it.flag.as_ref()) {
            let mut rest = public.clone();
            if let Some(text) = remove_flag(&mut rest, flag).filter(|text| text.contains('{')) {
                secret.insert(flag.clone(), text);
                public = rest;
            }
        }
        (arguments_for_restart(self, &public), secret)
    }

    pub(super) fn is_interactive(&self, arguments: &[String]) -> bool {
        !self.contains_any_flag(arguments, &self.non_interactive_arguments)
    }
}

/// Counts the leading words of a command that name the program: one, or more for `npx package` and `sh
/// wrapper.sh`.
pub fn program_word_count(
    profile: &Profile,
    command: &[String],
    cwd: &Path,
    files: &dyn FileReader,
) -> usize {
    if let Some(at) = profile.program_index(command) {
        return at + 1;
    }
    let is_agent = |word: &String| {
        profile
            .programs
            .iter()
            .any(|program| program == program_name(word))
    };
    if command.first().is_none_or(is_agent) {
        return command.len().min(1);
    }
    let names_it = |word: &String| {
        !word.contains([' ', '='])
            && profile
                .programs
                .iter()
                .any(|program| word.contains(program))
    };
    let is_script = |word: &String| files.is_file(&cwd.join(word));
    // In `sh -c LINE NAME`, the name is the shell's own `$0`.
    let shell_line = (command
        .get(1)
        .is_some_and(|flag| flag.starts_with('-') && flag.ends_with('c'))
        && command[0].ends_with("sh"))
    .then_some(3);
    let last = shell_line
        .or_else(|| command.iter().position(is_agent))
        .or_else(|| command.iter().position(names_it))
        .or_else(|| command.get(1).filter(|word| is_script(word)).map(|_| 1));
    (last.unwrap_or(0) + 1).min(command.len())
}

/// Counts the leading words of a command that its wrapper did not pass on, given the arguments that the
/// agent `received`.
pub fn wrapper_word_count(profile: &Profile, command: &[String], received: &[String]) -> usize {
    if let Some(at) = profile.program_index(command) {
        return at + 1;
    }
    let received = profile.launch.group_arguments(received);
    let is_passed_on = |word: &String| {
        let mut groups = received.iter();
        groups.any(|group| group.words.first() == Some(word) || group.name == word)
    };
    let own = command.iter().skip(1);
    1 + own.take_while(|word| !is_passed_on(word)).count()
}

/// Returns the arguments to repeat on a restart. Drops a first prompt, which would run again, and flags
/// that choose a conversation or a folder.
pub fn arguments_for_restart(rules: &LaunchConfig, arguments: &[String]) -> Vec<String> {
    let lasts = |group: &ArgumentGroup| {
        let is_flag =
            group.name.starts_with('-') && group.name != "--" && !group.name.contains(' ');
        let mut passing = (rules
            .flags_dropped_on_restart
            .iter()
            .chain(&rules.conversation_selecting_flags))
        .chain(&rules.working_folder_flags);
        (is_flag || rules.positionals_are_paths) && !passing.any(|name| name == group.name)
    };
    rules
        .group_arguments(arguments)
        .into_iter()
        .filter(lasts)
        .flat_map(|group| group.words.to_vec())
        .collect()
}

/// Removes each `FLAG VALUE` and `FLAG=VALUE`, and returns the last value.
pub fn remove_flag(arguments: &mut Vec<String>, flag: &str) -> Option<String> {
    let mut value = None;
    let joined = format!("{flag}=");
    loop {
        let flags = arguments.iter().take_while(|word| *word != "--");
        let Some(at) = flags
            .into_iter()
            .position(|word| word == flag || word.starts_with(&joined))
        else {
            return value;
        };
        let word = arguments.remove(at);
        value = word
            .strip_prefix(&joined)
            .map(str::to_owned)
            .or_else(|| (at < arguments.len()).then(|| arguments.remove(at)));
    }
}
