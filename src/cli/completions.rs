//! Shell completion, including pane and action names, and the manual page.

use std::io::stdout;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::{Bash, CompleteEnv, EnvCompleter, Fish, Zsh};

use super::arguments::{Arguments, CompletionShell};
use crate::config::{Config, Paths, Project};
use crate::protocol::{Button, Status};
use crate::server::inspect;

/// The environment variable that a completion script sets when it runs cuebar to get candidates.
const COMPLETION_VARIABLE: &str = "CUEBAR_COMPLETE";

/// Prints the script that registers cuebar's completion with a shell.
pub fn print_script(shell: CompletionShell) -> Result<()> {
    let shell: &dyn EnvCompleter = match shell {
        CompletionShell::Bash => &Bash,
        CompletionShell::Zsh => &Zsh,
        CompletionShell::Fish => &Fish,
    };
    Ok(shell.write_registration(
        COMPLETION_VARIABLE,
        "cuebar",
        "cuebar",
        "cuebar",
        &mut stdout(),
    )?)
}

/// If a completion script started this process, prints the candidates and exits. Otherwise does nothing.
pub fn complete_if_requested() {
    CompleteEnv::with_factory(|| Arguments::command().mut_subcommands(with_candidates))
        .var(COMPLETION_VARIABLE)
        .complete();
}

/// Gives the arguments of a command, and of its subcommands, the candidates that clap cannot know.
fn with_candidates(mut command: Command) -> Command {
    command.build();
    command
        .mut_subcommands(with_candidates)
        .mut_args(|argument| {
            let candidates = match argument.get_id().as_str() {
                "pane" | "panes" | "after" | "words" => pane_candidates,
                "action" => action_candidates,
                "wanted" => status_candidates,
                "profile" => profile_candidates,
                _ => return argument,
            };
            argument.add(ArgValueCandidates::new(candidates))
        })
}

fn pane_candidates() -> Vec<CompletionCandidate> {
    let panes = Paths::find().and_then(|paths| super::list_panes(&paths));
    let names = panes.into_iter().flatten().map(|pane| pane.name);
    names.map(CompletionCandidate::new).collect()
}

fn status_candidates() -> Vec<CompletionCandidate> {
    let words = Status::ALL.iter().map(|status| status.word());
    words.map(CompletionCandidate::new).collect()
}

fn profile_candidates() -> Vec<CompletionCandidate> {
    let Ok(paths) = Paths::find() else {
        return Vec::new();
    };
    (inspect::profiles(&paths).all())
        .map(|profile| CompletionCandidate::new(&profile.name))
        .collect()
}

/// Lists the actions that `cuebar do` accepts: the bar's buttons, and the custom commands of the user and
/// of the current project.
fn action_candidates() -> Vec<CompletionCandidate> {
    let config = Paths::find()
        .and_then(|paths| Config::load(&paths.config))
        .unwrap_or_default();
    let project = std::env::current_dir()
        .map(|cwd| Project::load(&cwd, &config, &[]))
        .unwrap_or_default();
    let custom = config.commands.iter().chain(&project.commands);
    let custom = custom.filter(|command| command.run.is_none());
    let buttons = Button::ALL.iter().map(|button| button.word());
    buttons
        .chain(custom.map(|command| command.name.as_str()))
        .map(CompletionCandidate::new)
        .collect()
}

/// Prints the manual page as roff, with a section for each subcommand.
pub fn print_manual(mut command: Command) -> Result<()> {
    command.build();
    let (page, out) = (clap_mangen::Man::new(command.clone()), &mut stdout());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    print_subcommand_sections(&mut command, "CUEBAR")?;
    let examples = command.get_after_help().unwrap_or_default().to_string();
    print_section("EXAMPLES", examples.trim_start_matches("Examples:\n"))
}

/// Prints a section for each subcommand of `command`, and for each of theirs.
fn print_subcommand_sections(command: &mut Command, heading: &str) -> Result<()> {
    for subcommand in command
        .get_subcommands_mut()
        .filter(|subcommand| !subcommand.is_hide_set() && subcommand.get_name() != "help")
    {
        let heading = format!("{heading} {}", subcommand.get_name().to_uppercase());
        print_section(&heading, &subcommand.render_long_help().to_string())?;
        print_subcommand_sections(subcommand, &heading)?;
    }
    Ok(())
}

/// Prints a section whose text keeps its own line breaks.
fn print_section(heading: &str, text: &str) -> Result<()> {
    let text = text
        .trim_end()
        .replace('\\', "\\e")
        .replace("\n.", "\n\\&.");
    print_line!(".SH \"{heading}\"\n.nf\n{text}\n.fi");
    Ok(())
}
