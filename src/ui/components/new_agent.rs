//! The New agent form: its fields, its suggestions, and the command that opens the pane.

use std::path::{Path, PathBuf};

use super::field::TextField;
use super::form::Form;
use super::form_kinds::{FormKind, selected_line_input};
use crate::persist::Axis;
use crate::protocol::{
    Command, HostState, Open, PaneDetails, Program, Repository, RepositoryCommand, RequestId,
};
use crate::ui::Model;
use crate::ui::context::Context;
use crate::ui::requests::{NewAgentChoices, OnAnswer};

const PROGRAM_FIELD: usize = 0;
const FOLDER_FIELD: usize = 1;
const FLAGS_FIELD: usize = 2;
const BRANCH_FIELD: usize = 3;
const BASE_FIELD: usize = 4;
const COPY_FIELD: usize = 5;
const NAME_FIELD: usize = 6;
pub const PROMPT_FIELD: usize = 7;
const HOST_FIELD: usize = 8;

/// Creates the form, prefilled with a host, a folder on that host and a worktree branch.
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
            programs_host: host.cloned(),
        },
        "New agent".to_owned(),
        "Start",
    )
    .with_field(
        "Program",
        selected_line_input(""),
        "An agent, or any command",
    )
    .with_field("Folder", TextField::new(&folder, false), "")
    .with_field("Flags", selected_line_input(""), "None")
    .with_field(
        "Worktree",
        selected_line_input(branch),
        "None, or a branch for a new git worktree",
    )
    .with_field(
        "Base",
        selected_line_input(""),
        "The main checkout's branch",
    )
    .with_field("Copy", selected_line_input(""), "No ignored files")
    .with_field("Name", selected_line_input(""), "The program's")
    .with_field(
        "Prompt",
        selected_line_input(""),
        "None, or the first thing to do",
    )
    .with_field(
        "Host",
        selected_line_input(host.map_or("", String::as_str)),
        "This machine, or a name that ssh knows",
    )
}

/// Returns a field's trimmed text, or `None` if it is blank.
pub(super) fn field_value(form: &Form, field: usize) -> Option<String> {
    Some(form.text(field).trim().to_owned()).filter(|text| !text.is_empty())
}

/// Returns the Folder field as a path. A local path is made absolute. A remote one is left as
/// typed, and its host resolves it against the home directory there.
fn folder(form: &Form, model: &Model) -> PathBuf {
    let host = field_value(form, HOST_FIELD);
    folder_on(host.as_ref(), &form.text(FOLDER_FIELD), model)
}

/// As [`folder`], for any form.
pub(super) fn folder_on(host: Option<&String>, written: &str, model: &Model) -> PathBuf {
    let written = PathBuf::from(written.trim());
    let whole = match written.strip_prefix("~") {
        _ if host.is_some() => return written,
        Ok(rest) => model.machine.home.join(rest),
        Err(_) => model.machine.cwd.join(&written),
    };
    whole.components().collect()
}

/// Returns the programs available on `host`. Until a remote host has reported its own, it is
/// assumed to have the same programs as this machine.
pub(super) fn programs(cx: &Context, host: Option<&String>) -> Vec<Program> {
    let reported = host
        .and_then(|host| cx.ui.remote_programs.get(host))
        .filter(|programs| !programs.is_empty());
    let guess = |own: &Program| Program {
        title: own.title.clone(),
        command: own.command_on(host),
    };
    reported
        .cloned()
        .unwrap_or_else(|| cx.ui.programs.iter().map(guess).collect())
}

/// Updates the suggestions and the worktree fields for the host and folder that are now entered.
pub fn refresh(form: &mut Form, cx: &mut Context) {
    let (model, host) = (cx.model, field_value(form, HOST_FIELD));
    let mut folders = Vec::new();
    let open = model
        .panes
        .iter()
        .filter(|pane| pane.info.host == host)
        .map(PaneDetails::group_folder);
    let mut local = Vec::new();
    if host.is_none() {
        local.extend(cx.prefs.folders.iter().chain([&model.machine.cwd]));
    }
    for folder in local.into_iter().map(AsRef::as_ref).chain(open) {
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
        .filter(|host| is_connected(host) && !cx.ui.remote_programs.contains_key(host))
    {
        cx.ui.remote_programs.insert(host.clone(), Vec::new());
        cx.send_then(
            Command::FindPrograms.on(Some(&host)),
            OnAnswer::StoreHostPrograms(host),
        );
    }
    let programs: Vec<_> = programs(cx, host.as_ref())
        .into_iter()
        .map(|program| program.title)
        .collect();
    // The programs may be found only after the form has opened.
    let form_field = &mut form.fields[PROGRAM_FIELD];
    // After a change of host, clear a program title that the new host lacks: it would be run as a
    // command line.
    if let FormKind::NewAgent { programs_host, .. } = &mut form.kind
        && std::mem::replace(programs_host, host.clone()) != host
        && form_field.suggestions.contains(&form_field.input.text())
        && !programs.contains(&form_field.input.text())
    {
        form_field.suggestions.clear();
        form_field.input = selected_line_input("");
    }
    if form_field.suggestions.is_empty() && form_field.input.text().is_empty() {
        let last = cx
            .prefs
            .program
            .as_ref()
            .filter(|last| programs.contains(last));
        if let Some(title) = last.or(programs.first()) {
            form_field.input = selected_line_input(title);
        }
    }
    let flags = cx
        .prefs
        .flags
        .get(form.text(PROGRAM_FIELD).trim())
        .cloned()
        .unwrap_or_default();
    let hosts = model.hosts.iter().map(|host| host.name.clone()).collect();
    for (field, suggestions) in [
        (PROGRAM_FIELD, programs),
        (FOLDER_FIELD, folders),
        (FLAGS_FIELD, flags),
        (HOST_FIELD, hosts),
    ] {
        form.fields[field].suggestions = suggestions;
    }
    update_worktree_fields(form, cx);
}

/// Returns the surveyed repository, if the survey is for the form's current host and folder.
fn repository<'a>(form: &Form, cx: &'a Context) -> Option<&'a Repository> {
    let (place, repository) = cx.ui.repository_survey.as_ref()?;
    if *place != (field_value(form, HOST_FIELD), folder(form, cx.model)) {
        return None;
    }
    repository.as_ref().ok()
}

/// Shows the Base and Copy fields once a branch is entered, and fills them in from a repository
/// survey.
fn update_worktree_fields(form: &mut Form, cx: &mut Context) {
    let has_branch = field_value(form, BRANCH_FIELD).is_some();
    let (host, folder) = (field_value(form, HOST_FIELD), folder(form, cx.model));
    let known = repository(form, cx).cloned();
    form.fields[BASE_FIELD].is_hidden = !has_branch;
    form.fields[COPY_FIELD].is_hidden =
        !has_branch || known.as_ref().is_none_or(|it| it.needed.is_empty());
    let FormKind::NewAgent { surveyed, .. } = &mut form.kind else {
        return;
    };
    // Survey only known hosts, so that a half-typed name does not start a connection.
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
            cx.ui.repository_survey = None;
            let survey =
                Command::Repository(folder.clone(), RepositoryCommand::Survey { counts: false });
            cx.send_then(
                survey.on(host.as_ref()),
                OnAnswer::StoreRepository((host, folder)),
            );
        }
        (Some((.., is_filled @ false)), Some(repository)) => {
            *is_filled = true;
            let needed = shlex::try_join(repository.needed.iter().map(String::as_str));
            form.fields[COPY_FIELD].input = TextField::new(&needed.unwrap_or_default(), false);
            let base = &mut form.fields[BASE_FIELD];
            base.placeholder = repository
                .base
                .unwrap_or("The main checkout's commit".into());
            base.suggestions = repository.branches.into_iter().take(4).collect();
        }
        _ => {}
    }
}

fn words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| format!("A quote is not closed in: {text}"))
}

/// Returns the command of the program with this title, or else the text's own words.
pub(super) fn command_for(
    text: &str,
    host: Option<&String>,
    cx: &Context,
) -> Result<Vec<String>, String> {
    let mut known = programs(cx, host).into_iter();
    let program = known.find(|known| known.title.eq_ignore_ascii_case(text));
    program.map_or_else(|| words(text), |it| Ok(it.command))
}

/// Sends the command that opens the pane. Fails with a message if a field has an unclosed quote.
pub fn submit(form: &mut Form, split: Option<Axis>, cx: &mut Context) -> Result<RequestId, String> {
    let [program, flags] =
        [PROGRAM_FIELD, FLAGS_FIELD].map(|field| field_value(form, field).unwrap_or_default());
    let (host, worktree, folder) = (
        field_value(form, HOST_FIELD),
        field_value(form, BRANCH_FIELD),
        folder(form, cx.model),
    );
    let mut command = command_for(&program, host.as_ref(), cx)?;
    command.extend(words(&flags)?);
    form.progress_text = match (&host, &worktree) {
        (_, Some(_)) => "Making the worktree and starting the program…",
        (Some(_), None) => "Connecting and starting the program…",
        (None, None) => "Starting the program…",
    };
    let open = Open {
        command,
        cwd: folder.clone(),
        base: if worktree.is_some() {
            field_value(form, BASE_FIELD)
        } else {
            None
        },
        copy: if form.fields[COPY_FIELD].is_hidden {
            Vec::new()
        } else {
            words(&form.text(COPY_FIELD))?
        },
        name: field_value(form, NAME_FIELD),
        prompt: field_value(form, PROMPT_FIELD),
        host: host.clone(),
        worktree,
        ..Open::default()
    };
    let choices = Some(NewAgentChoices {
        program,
        folder: host.is_none().then_some(folder),
        flags,
    });
    Ok(cx.send_then(
        Command::Open(open),
        OnAnswer::ShowNewPane { split, choices },
    ))
}
