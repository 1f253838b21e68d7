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
const MAX_FOLDER_SUGGESTIONS: usize = 8;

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
    let mut form = Form::new(
        FormKind::NewAgent {
            split,
            surveyed: None,
            surveyed_copy: String::new(),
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
    .with_field("Base", selected_line_input(""), "")
    .with_field("Copy", selected_line_input(""), "")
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
    );
    for field in [
        PROGRAM_FIELD,
        FOLDER_FIELD,
        FLAGS_FIELD,
        BASE_FIELD,
        HOST_FIELD,
    ] {
        form.fields[field].has_suggestion_row = true;
    }
    form
}

/// Asks anew which programs and folders exist. Call it when a form that offers them opens.
pub fn look_up_choices(cx: &mut Context) {
    cx.send_then(Command::FindPrograms, OnAnswer::IgnoreError);
    cx.ui.remote_programs.clear();
    let local_panes = cx
        .model
        .panes
        .iter()
        .filter(|pane| pane.info.host.is_none());
    let mut folders = known_folders(cx, None);
    folders.extend(local_panes.map(|pane| pane.info.cwd.clone()));
    cx.ui.folder_exists.clear();
    cx.send_then(
        Command::FindFolders(folders.clone()),
        OnAnswer::StoreFolders(folders),
    );
}

/// Returns the folders on `host` that were used last or have a pane, whether or not they still exist.
fn known_folders(cx: &Context, host: Option<&String>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if host.is_none() {
        folders.extend(
            cx.prefs
                .folders
                .iter()
                .chain([&cx.model.machine.cwd])
                .cloned(),
        );
    }
    let panes = cx
        .model
        .panes
        .iter()
        .filter(|pane| pane.info.host.as_ref() == host);
    for folder in panes.map(PaneDetails::group_folder) {
        folders.push(folder.to_owned());
    }
    folders
}

/// Returns the folders to offer on `host`, as they are written in a field. A local one is offered
/// only once it is known to exist.
fn folder_suggestions(cx: &Context, host: Option<&String>) -> Vec<String> {
    let mut suggestions = Vec::new();
    for folder in known_folders(cx, host) {
        let text = match host {
            Some(_) => folder.display().to_string(),
            None if cx.ui.folder_exists.get(&folder) == Some(&true) => cx.model.short_path(&folder),
            None => continue,
        };
        if !suggestions.contains(&text) && suggestions.len() < MAX_FOLDER_SUGGESTIONS {
            suggestions.push(text);
        }
    }
    suggestions
}

/// Returns a field's trimmed text, or `None` if it is blank.
pub(super) fn field_value(form: &Form, field: usize) -> Option<String> {
    Some(form.text(field).trim().to_owned()).filter(|text| !text.is_empty())
}

fn folder(form: &Form, model: &Model) -> PathBuf {
    let host = field_value(form, HOST_FIELD);
    folder_on(host.as_ref(), &form.text(FOLDER_FIELD), model)
}

/// Converts a folder as it is written in a field to a path. A local path is made absolute. A remote
/// one is left as typed, and its host resolves it against the home directory there.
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

/// Asks a connected host for its programs, once after each [`look_up_choices`].
pub(super) fn look_up_host_programs(cx: &mut Context, host: &String) {
    let mut hosts = cx.model.hosts.iter();
    let is_connected = hosts.any(|it| it.name == *host && it.state == HostState::Connected);
    if is_connected && !cx.ui.remote_programs.contains_key(host) {
        cx.ui.remote_programs.insert(host.clone(), Vec::new());
        cx.send_then(
            Command::FindPrograms.on(Some(host)),
            OnAnswer::StoreHostPrograms(host.clone()),
        );
    }
}

/// Updates the suggestions and the worktree fields for the host and folder that are now entered.
pub fn refresh(form: &mut Form, cx: &mut Context) {
    let (model, host) = (cx.model, field_value(form, HOST_FIELD));
    let folders = folder_suggestions(cx, host.as_ref());
    // The form opens with the focused pane's folder, which may have been removed since.
    if host.is_none()
        && form.fields[FOLDER_FIELD].suggestions.is_empty()
        && !form.is_focused(FOLDER_FIELD)
        && cx.ui.folder_exists.get(&folder(form, model)) == Some(&false)
        && let Some(existing) = folders.first()
    {
        form.fields[FOLDER_FIELD].input = TextField::new(existing, false);
    }
    if let Some(host) = &host {
        look_up_host_programs(cx, host);
    }
    let programs: Vec<_> = programs(cx, host.as_ref())
        .into_iter()
        .map(|program| program.title)
        .collect();
    // The programs may be found only after the form has opened.
    let form_field = &mut form.fields[PROGRAM_FIELD];
    // Clear the title of a program that is no longer on offer, as on another host: it would be run
    // as a command line.
    if form_field.suggestions.contains(&form_field.input.text())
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

/// Enables the Base and Copy fields once a branch is entered, and fills them in from a repository
/// survey.
fn update_worktree_fields(form: &mut Form, cx: &mut Context) {
    let has_branch = field_value(form, BRANCH_FIELD).is_some();
    let (host, folder) = (field_value(form, HOST_FIELD), folder(form, cx.model));
    let known = repository(form, cx).cloned();
    let FormKind::NewAgent {
        surveyed,
        surveyed_copy,
        ..
    } = &mut form.kind
    else {
        return;
    };
    // Survey only known hosts, so that a half-typed name does not start a connection.
    let is_reachable = host.is_none()
        || cx
            .model
            .hosts
            .iter()
            .any(|known| Some(&known.name) == host.as_ref());
    let place = (host.clone(), folder.clone());
    let is_surveyed = surveyed.as_ref() == Some(&place);
    if has_branch && is_reachable && !is_surveyed {
        *surveyed = Some(place.clone());
        cx.ui.repository_survey = None;
        let survey = Command::Repository(folder, RepositoryCommand::Survey { counts: false });
        cx.send_then(survey.on(host.as_ref()), OnAnswer::StoreRepository(place));
    }

    // A survey from before this form opened may name branches that are gone.
    let repository = known.filter(|_| has_branch && is_surveyed);
    let needed = repository
        .iter()
        .flat_map(|it| &it.needed)
        .map(String::as_str);
    let needed = shlex::try_join(needed).unwrap_or_default();
    let copy = &mut form.fields[COPY_FIELD];
    if needed != *surveyed_copy && copy.input.text() == *surveyed_copy {
        copy.input = selected_line_input(&needed);
    }
    *surveyed_copy = needed;
    copy.placeholder = "No ignored files".into();

    let base = &mut form.fields[BASE_FIELD];
    (base.placeholder, base.suggestions) = match repository {
        Some(Repository { base, branches, .. }) => (
            base.unwrap_or("The main checkout's commit".into()),
            branches.into_iter().take(4).collect(),
        ),
        None => ("The main checkout's branch".into(), Vec::new()),
    };
    for field in &mut form.fields[BASE_FIELD..=COPY_FIELD] {
        field.is_disabled = !has_branch;
        if !has_branch {
            field.placeholder = "Only for a worktree".into();
        }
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
        copy: if worktree.is_none() {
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
