//! Shell completion, with the names of panes, and the manual page.

use std::io::stdout;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::{Bash, CompleteEnv, EnvCompleter, Fish, Zsh};

use super::arguments::{Arguments, Shell};
use crate::config::{Config, Paths, Project};
use crate::protocol::Button;

const VARIABLE: &str = "CUEBAR_COMPLETE";

pub fn script(shell: Shell) -> Result<()> {
    let shell: &dyn EnvCompleter = match shell {
        Shell::Bash => &Bash,
        Shell::Zsh => &Zsh,
        Shell::Fish => &Fish,
    };
    Ok(shell.write_registration(VARIABLE, "cuebar", "cuebar", "cuebar", &mut stdout())?)
}

/// When a completion script has called, prints the candidates and exits.
pub fn answer_shell() {
    CompleteEnv::with_factory(with_candidates)
        .var(VARIABLE)
        .complete();
}

fn with_candidates() -> Command {
    let panes = || {
        let panes = Paths::find()
            .and_then(|paths| super::list(&paths))
            .unwrap_or_default();
        panes
            .into_iter()
            .map(|pane| CompletionCandidate::new(pane.name))
            .collect()
    };
    Arguments::command().mut_subcommands(|command| {
        command.mut_args(|argument| match argument.get_id().as_str() {
            "pane" | "words" => argument.add(ArgValueCandidates::new(panes)),
            "action" => argument.add(ArgValueCandidates::new(actions)),
            _ => argument,
        })
    })
}

/// The buttons, and the custom commands of the person and of the project in this folder.
fn actions() -> Vec<CompletionCandidate> {
    let config = Paths::find()
        .and_then(|paths| Config::load(&paths.config))
        .unwrap_or_default();
    let project = std::env::current_dir()
        .map(|cwd| Project::load(&cwd, &config, &[]))
        .unwrap_or_default();
    let custom = config.commands.iter().chain(&project.commands);
    let buttons = Button::ALL.iter().map(|button| button.word());
    buttons
        .chain(custom.map(|command| command.name.as_str()))
        .map(CompletionCandidate::new)
        .collect()
}

/// One page, with a section for each command.
pub fn manual(mut command: Command) -> Result<()> {
    command.build();
    let (page, out) = (clap_mangen::Man::new(command.clone()), &mut stdout());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for inner in command
        .get_subcommands_mut()
        .filter(|inner| !inner.is_hide_set() && inner.get_name() != "help")
    {
        let help = inner
            .render_long_help()
            .to_string()
            .replace('\\', "\\e")
            .replace("\n.", "\n\\&.");
        say!(
            ".SH \"CUEBAR {}\"\n.nf\n{help}.fi",
            inner.get_name().to_uppercase()
        );
    }
    Ok(page.render_extra_section(out)?)
}
