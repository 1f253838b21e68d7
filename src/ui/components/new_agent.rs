//! The New agent form: what it asks, what it suggests, and the pane that it opens.

use std::path::{Path, PathBuf};

use super::field::Field;
use super::form::Form;
use super::form_kinds::{FormKind, line};
use crate::persist::Axis;
use crate::protocol::{
    Command, HostState, Open, PaneDetails, Program, Repository, RepositoryCommand, RequestId,
};
use crate::ui::Model;
use crate::ui::context::Context;
use crate::ui::requests::{NewAgentChoices, Sequel};

const PROGRAM: usize = 0;
const FOLDER: usize = 1;
const FLAGS: usize = 2;
const BRANCH: usize = 3;
const BASE: usize = 4;
const COPY: usize = 5;
const NAME: usize = 6;
pub const PROMPT: usize = 7;
const HOST: usize = 8;

/// `place` is a host, a folder on it and a worktree's branch.
pub fn form(
    split: Option<Axis>,
    (host, folder, branch): (Option<&String>, &Path, &str),
    model: &Model,
) -> Form {
    let folder = if host.is_some() {
        folder.display().to_string()
    } else {
        model.short_path(folder)
    };
    Form::new(
        FormKind::NewAgent {
            split,
            surveyed: None,
            programs_of: host.cloned(),
        },
        "New agent".to_owned(),
        "Start",
    )
    .asking("Program", line(""), "An agent, or any command")
    .asking("Folder", Field::new(&folder, false), "")
    .asking("Flags", line(""), "None")
    .asking(
        "Worktree",
        line(branch),
        "None, or a branch for a new git worktree",
    )
    .asking("Base", line(""), "The main checkout's branch")
    .asking("Copy", line(""), "No ignored files")
    .asking("Name", line(""), "The program's")
    .asking("Prompt", line(""), "None, or the first thing to do")
    .asking(
        "Host",
        line(host.map_or("", String::as_str)),
        "This machine, or a name that ssh knows",
    )
}

fn answer(form: &Form, field: usize) -> Option<String> {
    Some(form.text(field).trim().to_owned()).filter(|text| !text.is_empty())
}

/// On another machine, a folder that is not absolute is under the home folder there.
fn folder(form: &Form, model: &Model) -> PathBuf {
    let written = PathBuf::from(answer(form, FOLDER).unwrap_or_default());
    let whole = match written.strip_prefix("~") {
        _ if answer(form, HOST).is_some() => return written,
        Ok(rest) => model.machine.home.join(rest),
        Err(_) => model.machine.cwd.join(&written),
    };
    whole.components().collect()
}

/// A host that has not named its own is taken to have this machine's, in other places.
fn programs(cx: &Context, host: Option<&String>) -> Vec<Program> {
    let told = host
        .and_then(|host| cx.ui.far_programs.get(host))
        .filter(|programs| !programs.is_empty());
    let guess = |own: &Program| Program {
        title: own.title.clone(),
        command: own.command_on(host),
    };
    told.cloned()
        .unwrap_or_else(|| cx.ui.programs.iter().map(guess).collect())
}

pub fn refresh(form: &mut Form, cx: &mut Context) {
    let (model, host) = (cx.model, answer(form, HOST));
    let mut folders = Vec::new();
    let open = model
        .panes
        .iter()
        .filter(|pane| pane.info.host == host)
        .map(PaneDetails::home);
    let own = cx
        .prefs
        .folders
        .iter()
        .chain([&model.machine.cwd])
        .filter(|_| host.is_none());
    for folder in own.map(AsRef::as_ref).chain(open) {
        let folder = if host.is_some() {
            folder.display().to_string()
        } else {
            model.short_path(folder)
        };
        if !folders.contains(&folder) && folders.len() < 8 {
            folders.push(folder);
        }
    }
    let is_connected = |name: &String| {
        model
            .hosts
            .iter()
            .any(|it| it.name == *name && it.state == HostState::Connected)
    };
    if let Some(host) = host
        .clone()
        .filter(|host| is_connected(host) && !cx.ui.far_programs.contains_key(host))
    {
        cx.ui.far_programs.insert(host.clone(), Vec::new());
        cx.send_then(
            Command::FindPrograms.on(Some(&host)),
            Sequel::ProgramsOn(host),
        );
    }
    let programs: Vec<_> = programs(cx, host.as_ref())
        .into_iter()
        .map(|program| program.title)
        .collect();
    // The programs may be found only after the form has opened.
    let question = &mut form.questions[PROGRAM];
    // What one machine called a program must not become a command line on another.
    if let FormKind::NewAgent { programs_of, .. } = &mut form.kind
        && std::mem::replace(programs_of, host.clone()) != host
        && question.suggestions.contains(&question.field.text())
        && !programs.contains(&question.field.text())
    {
        question.suggestions.clear();
        question.field = line("");
    }
    if question.suggestions.is_empty() && question.field.text().is_empty() {
        let last = cx
            .prefs
            .program
            .as_ref()
            .filter(|last| programs.contains(last));
        if let Some(title) = last.or(programs.first()) {
            question.field = line(title);
        }
    }
    let flags = cx
        .prefs
        .flags
        .get(form.text(PROGRAM).trim())
        .cloned()
        .unwrap_or_default();
    let hosts = model.hosts.iter().map(|host| host.name.clone()).collect();
    for (field, suggestions) in [
        (PROGRAM, programs),
        (FOLDER, folders),
        (FLAGS, flags),
        (HOST, hosts),
    ] {
        form.questions[field].suggestions = suggestions;
    }
    follow_repository(form, cx);
}

fn repository<'a>(form: &Form, cx: &'a Context) -> Option<&'a Repository> {
    let (place, repository) = cx.ui.survey.as_ref()?;
    repository
        .as_ref()
        .ok()
        .filter(|_| *place == (answer(form, HOST), folder(form, cx.model)))
}

/// Shows the base and the files to copy once there is a branch, as its repository has them.
fn follow_repository(form: &mut Form, cx: &mut Context) {
    let has_branch = answer(form, BRANCH).is_some();
    let (host, folder) = (answer(form, HOST), folder(form, cx.model));
    let known = repository(form, cx).cloned();
    form.questions[BASE].is_hidden = !has_branch;
    form.questions[COPY].is_hidden =
        !has_branch || known.as_ref().is_none_or(|it| it.needed.is_empty());
    let FormKind::NewAgent { surveyed, .. } = &mut form.kind else {
        return;
    };
    // A name that is still being typed must not be connected to.
    let is_reachable = host.is_none()
        || cx
            .model
            .hosts
            .iter()
            .any(|known| Some(&known.name) == host.as_ref());
    match (
        surveyed
            .as_mut()
            .filter(|it| (&it.0, &it.1) == (&host, &folder)),
        known,
    ) {
        (None, _) if has_branch && is_reachable => {
            *surveyed = Some((host.clone(), folder.clone(), false));
            cx.ui.survey = None;
            let survey =
                Command::Repository(folder.clone(), RepositoryCommand::Survey { counts: false });
            cx.send_then(survey.on(host.as_ref()), Sequel::Surveyed((host, folder)));
        }
        (Some((.., is_filled @ false)), Some(repository)) => {
            *is_filled = true;
            let needed = shlex::try_join(repository.needed.iter().map(String::as_str));
            form.questions[COPY].field = Field::new(&needed.unwrap_or_default(), false);
            let base = &mut form.questions[BASE];
            base.placeholder = repository
                .base
                .unwrap_or("The main checkout's commit".into());
            base.suggestions = repository.branches.into_iter().take(4).collect();
        }
        _ => {}
    }
}

pub fn submit(form: &mut Form, split: Option<Axis>, cx: &mut Context) -> Result<RequestId, String> {
    let [program, flags] = [PROGRAM, FLAGS].map(|field| answer(form, field).unwrap_or_default());
    let (host, worktree, folder) = (
        answer(form, HOST),
        answer(form, BRANCH),
        folder(form, cx.model),
    );
    let words =
        |text: &str| shlex::split(text).ok_or_else(|| format!("A quote is not closed in: {text}"));
    let mut command = match programs(cx, host.as_ref())
        .into_iter()
        .find(|known| known.title.eq_ignore_ascii_case(&program))
    {
        Some(known) => known.command,
        None => words(&program)?,
    };
    command.extend(words(&flags)?);
    form.progress = match (&host, &worktree) {
        (_, Some(_)) => "Making the worktree and starting the program…",
        (Some(_), None) => "Connecting and starting the program…",
        (None, None) => "Starting the program…",
    };
    let open = Open {
        command,
        cwd: folder.clone(),
        base: answer(form, BASE).filter(|_| worktree.is_some()),
        copy: if form.questions[COPY].is_hidden {
            Vec::new()
        } else {
            words(&form.text(COPY))?
        },
        name: answer(form, NAME),
        prompt: answer(form, PROMPT),
        host: host.clone(),
        worktree,
        ..Open::default()
    };
    let choices = Some(NewAgentChoices {
        program,
        folder: host.is_none().then_some(folder),
        flags,
    });
    Ok(cx.send_then(Command::Open(open), Sequel::Opened { split, choices }))
}
