//! Finds the agent's program in a command line or a wrapper script.

use super::Profile;

/// Programs that run the command which follows their own options and operands.
const LAUNCHER_PROGRAMS: &[&str] = &[
    "asdf",
    "aws-vault",
    "bun",
    "bunx",
    "caffeinate",
    "deno",
    "devbox",
    "direnv",
    "doppler",
    "dotenv",
    "dotenvx",
    "env",
    "fnm",
    "mise",
    "nice",
    "nix",
    "node",
    "nodejs",
    "npm",
    "npx",
    "op",
    "pipx",
    "pixi",
    "pnpm",
    "pnpx",
    "poetry",
    "python",
    "time",
    "uv",
    "uvx",
    "volta",
    "yarn",
];
/// Flags of runners whose value is a folder or a name, and so never the program to run.
const RUNNER_VALUE_FLAGS: &[&str] = &[
    "-C",
    "--chdir",
    "--cd",
    "-u",
    "--unset",
    "--from",
    "--package",
];
/// Subcommands with which a runner manages a package instead of running it.
const PACKAGE_SUBCOMMANDS: &[&str] = &[
    "add",
    "i",
    "info",
    "install",
    "remove",
    "uninstall",
    "update",
    "upgrade",
    "use",
    "view",
];

pub(super) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Whether a word names one of `LAUNCHER_PROGRAMS`, ignoring case and version, as in `Python` and
/// `python3.12`.
fn is_runner(word: &str) -> bool {
    let name = program_name(word).to_lowercase();
    LAUNCHER_PROGRAMS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

impl Profile {
    /// Whether a word is this agent's program, or its package with or without a version.
    fn is_named_by(&self, word: &str) -> bool {
        let package = match word.rsplit_once('@') {
            Some((package, _)) if !package.is_empty() => package,
            _ => word,
        };
        (self.programs.iter()).any(|program| program == program_name(word))
            || self.packages.iter().any(|known| {
                known == package || word.contains(&format!("/node_modules/{known}/cli.js"))
            })
    }

    /// Whether `command` starts this agent with its interactive interface.
    pub fn runs_interactively(&self, command: &[String]) -> bool {
        (self.program_index(command))
            .is_some_and(|at| self.launch.is_interactive(&command[at + 1..]))
    }

    /// The index of the word in `command` that starts this agent, directly or through runners.
    pub fn program_index(&self, command: &[String]) -> Option<usize> {
        let first = command.first()?;
        if self.is_named_by(first) {
            return Some(0);
        }
        if command.get(1).is_some_and(|word| word == "demo-agent") {
            return self.is_named_by(&command[1]).then_some(1);
        }
        let mut runner = program_name(first);
        if !is_runner(runner) {
            return None;
        }
        for (at, pair) in command.windows(2).enumerate() {
            let (before, word) = (pair[0].as_str(), pair[1].as_str());
            let is_operand = RUNNER_VALUE_FLAGS.contains(&before)
                || before == "exec" && ["direnv", "aws-vault"].contains(&runner);
            if is_operand || word.starts_with('-') || word.contains('=') {
                continue;
            }
            if self.is_named_by(word) {
                return Some(at + 1);
            }
            if is_runner(word) {
                runner = program_name(word);
                continue;
            }
            let leads_on = ["exec", "x", "run", "dlx", "tool", "develop"].contains(&word)
                || command[at + 1..].iter().any(|later| later == "--") && runner != "env";
            if !leads_on || PACKAGE_SUBCOMMANDS.contains(&word) {
                return None;
            }
        }
        None
    }
}

/// Whether a script appears to forward its arguments to another program.
pub fn forwards_arguments(script: &str) -> bool {
    ["$@", "${@", "$*", "argv", "ARGV"]
        .iter()
        .any(|sign| script.contains(sign))
}

/// The last command of a shell script, without its `"$@"`. `None` if it has none, or is part of a pipeline
/// or a list.
pub fn last_script_command(script: &str) -> Option<Vec<String>> {
    let joined = script.replace("\\\n", " ");
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let mut words = shlex::split(joined.lines().rfind(is_code)?)?;
    let forwarded = words
        .iter()
        .rposition(|word| word == "$@" || word == "${@}")?;
    words.remove(forwarded);
    if words[forwarded..]
        .iter()
        .any(|word| word.contains(['|', '&', ';', '<', '>']))
    {
        return None;
    }
    let is_preamble = |word: &String| word == "exec" || word == "command" || word.contains('=');
    Some(words.into_iter().skip_while(is_preamble).collect())
}

/// Whether a command starts an interactive shell.
pub fn is_shell(command: &[String]) -> bool {
    let is_switch = |word: &String| word.starts_with("--") || word == "-l" || word == "-i";
    command.split_first().is_some_and(|(program, rest)| {
        let name = program_name(program).trim_start_matches('-');
        let shells = [
            "sh", "ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "nu", "pwsh", "tcsh",
            "xonsh", "zsh",
        ];
        shells.contains(&name) && rest.iter().all(is_switch)
    })
}
