//! Reads the commands and scripts that stand between cuebar and an agent, to learn what they do to it.

use std::collections::BTreeMap;
use std::path::Path;

use super::profiles::program_name;
use super::{FileReader, Profile, forwards_arguments, last_script_command};

/// Programs that run a command in a container, a virtual machine or a sandbox.
const SANDBOX_PROGRAMS: &[&str] = &[
    "apptainer",
    "bwrap",
    "chroot",
    "devcontainer",
    "distrobox",
    "docker",
    "docker-compose",
    "finch",
    "firejail",
    "incus",
    "kubectl",
    "landrun",
    "lima",
    "limactl",
    "lxc",
    "machinectl",
    "nerdctl",
    "nsenter",
    "nsjail",
    "orb",
    "orbctl",
    "podman",
    "proot",
    "sandbox-exec",
    "singularity",
    "srt",
    "systemd-nspawn",
    "unshare",
];
/// Programs that do so too, or change the account or the machine. Scripts also use these words for other
/// ends, so they count only in the command that forwards the arguments.
const AMBIGUOUS_SANDBOX_PROGRAMS: &[&str] = &[
    "container",
    "doas",
    "gosu",
    "pkexec",
    "run0",
    "runuser",
    "setpriv",
    "ssh",
    "su",
    "sudo",
    "toolbox",
    "vagrant",
];
/// The size of the largest script that counts as a wrapper. A larger one is the agent itself.
const MAX_SCRIPT_BYTES: usize = 64 << 10;
/// How many scripts are read, where one runs the next.
const MAX_SCRIPTS: usize = 8;

/// What the words and scripts that start an agent do to it. Empty for an agent that is started directly.
#[derive(Debug, Default)]
pub struct Wrapper {
    /// The program that keeps the agent from cuebar's files, such as `docker` or `sudo`.
    pub sandbox: Option<String>,
    /// The arguments that a shell script gives the agent besides those that it forwards.
    pub(super) added_arguments: Vec<String>,
    scripts: Vec<String>,
}

impl Wrapper {
    /// `program` holds the words of the command that come before the agent's arguments.
    pub fn inspect(
        profile: &Profile,
        program: &[String],
        cwd: &Path,
        env: &BTreeMap<String, String>,
        files: &dyn FileReader,
    ) -> Self {
        let search = env.get("PATH").map_or("", String::as_str);
        let read_script = |word: &String| {
            let word = match (
                word.strip_prefix("~/").or(word.strip_prefix("$HOME/")),
                env.get("HOME"),
            ) {
                (Some(rest), Some(home)) => format!("{home}/{rest}"),
                _ => word.clone(),
            };
            let folders = if word.contains('/') { "" } else { search };
            let folders = folders.split(':').chain([""]);
            let mut paths = folders.map(|folder| cwd.join(folder).join(&word));
            let text = files.read(&paths.find(|path| files.is_file(path))?).ok()?;
            (text.starts_with("#!") && text.len() <= MAX_SCRIPT_BYTES).then_some(text)
        };
        let mut wrapper = Self {
            // After a runner such as `env` or `mise exec`, the words are variables, folders and packages.
            sandbox: match profile.program_index(program) {
                Some(_) => program
                    .iter()
                    .filter(|word| !word.contains('='))
                    .take(1)
                    .find_map(|word| find_sandbox(word, true)),
                None => program
                    .iter()
                    .filter(|word| !word.contains('=') || forwards_arguments(word))
                    .find_map(|word| find_sandbox(word, true)),
            },
            ..Self::default()
        };
        // The command of `sh -c` is a script too.
        let inline = program.iter().filter(|word| forwards_arguments(word));
        let mut unread: Vec<String> = (inline.cloned())
            .chain(program.iter().filter_map(read_script))
            .collect();
        while wrapper.scripts.len() < MAX_SCRIPTS
            && let Some(script) = unread.pop()
        {
            if wrapper.scripts.contains(&script) {
                continue;
            }
            let last = last_script_command(&script).unwrap_or_default();
            unread.extend(last.first().and_then(read_script));
            wrapper.read(profile, &script, &last);
            wrapper.scripts.push(script);
        }
        wrapper
    }

    /// Takes what one script shows. `last` is its last command, if that forwards the arguments.
    fn read(&mut self, profile: &Profile, script: &str, last: &[String]) {
        let is_agent = |word: &String| {
            let name = program_name(word);
            profile.programs.iter().any(|it| name.contains(it))
        };
        let program = (profile.program_index(last))
            .or_else(|| last.iter().rposition(is_agent))
            .unwrap_or(0);
        self.added_arguments
            .extend(last.iter().skip(program + 1).cloned());
        let joined = script.replace("\\\n", " ");
        // A script that starts the agent itself has used a sandbox only for something else.
        let starts_agent = |line: &str| {
            forwards_arguments(line)
                && shlex::split(line).is_some_and(|words| {
                    words
                        .iter()
                        .find(|word| *word != "exec")
                        .is_some_and(is_agent)
                })
        };
        let is_direct = profile.program_index(last).is_some() || joined.lines().any(starts_agent);
        let is_code = |line: &&str| {
            !line.trim_start().starts_with('#') && !line.trim_start().starts_with("//")
        };
        let found = joined.lines().filter(is_code).find_map(|line| {
            let forwards = forwards_arguments(line);
            if is_direct && !forwards {
                return None;
            }
            find_sandbox(line, forwards)
        });
        self.sandbox = self.sandbox.take().or(found);
    }

    /// Whether one of the scripts contains this text.
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.scripts.iter().any(|script| script.contains(text))
    }
}

/// Finds the name of a sandbox's program in a line of any scripting language.
fn find_sandbox(line: &str, starts_agent: bool) -> Option<String> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
    let is_sandbox = |name: &&str| {
        SANDBOX_PROGRAMS.contains(name) || starts_agent && AMBIGUOUS_SANDBOX_PROGRAMS.contains(name)
    };
    words.map(program_name).find(is_sandbox).map(str::to_owned)
}
