//! The New task form. It starts with the prompt, and fills in the rest with what is likely.

use std::path::{Path, PathBuf};

use super::field::TextField;
use super::form::Form;
use super::form_kinds::{FormKind, selected_line_input};
use super::new_agent::{command_for, field_value, folder_on, look_up_host_programs, programs};
use crate::protocol::{
    Command, HostState, NewTask, Repository, RepositoryCommand, RequestId, name_from_prompt,
};
use crate::ui::Model;
use crate::ui::context::Context;
use crate::ui::requests::OnAnswer;

const PROMPT_FIELD: usize = 0;
const AGENT_FIELD: usize = 1;
const FOLDER_FIELD: usize = 2;
const BASE_FIELD: usize = 3;
const NAME_FIELD: usize = 4;
const HOST_FIELD: usize = 5;
const MAX_SUGGESTIONS: usize = 3;

/// A host, and a folder on it.
type Place = (Option<String>, PathBuf);

pub fn form(host: Option<&String>, folder: &Path, model: &Model) -> Form {
    let title = "New task".to_owned();
    let mut form = Form::new(FormKind::NewTask { surveyed: None }, title, "Start")
        .with_field("", TextField::new("", true), "What should be done?")
        .with_field("Agent", selected_line_input(""), "")
        .with_field(
            "Repository",
            selected_line_input(&shown(host, folder, model)),
            "",
        )
        .with_field("Base", selected_line_input(""), "")
        .with_field("Name", selected_line_input(""), "")
        .with_field(
            "Host",
            selected_line_input(host.map_or("", String::as_str)),
            "This machine",
        );
    form.fields[HOST_FIELD].is_hidden = model.hosts.is_empty();
    for field in [AGENT_FIELD, FOLDER_FIELD, BASE_FIELD, HOST_FIELD] {
        form.fields[field].has_suggestion_row = true;
    }
    form
}

fn shown(host: Option<&String>, folder: &Path, model: &Model) -> String {
    match host {
        Some(_) => folder.display().to_string(),
        None => model.short_path(folder),
    }
}

fn place(form: &Form, model: &Model) -> Place {
    let host = field_value(form, HOST_FIELD);
    let folder = folder_on(host.as_ref(), &form.text(FOLDER_FIELD), model);
    (host, folder)
}

/// The answer to the survey of this place, once it has come.
fn survey<'a>(place: &Place, cx: &'a Context) -> Option<&'a Result<Repository, String>> {
    let (surveyed, answer) = cx.ui.repository_survey.as_ref()?;
    (surveyed == place).then_some(answer)
}

/// The agent for an empty Agent field: the repository's last, or else the person's last or first.
fn likely_agent(place: &Place, cx: &Context) -> String {
    let programs = programs(cx, place.0.as_ref());
    let known = survey(place, cx).and_then(|it| it.as_ref().ok()?.agent.as_ref());
    if let Some(command) = known {
        let program = programs.iter().find(|it| it.command == *command);
        let line = || shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
        return program.map_or_else(line, |it| it.title.clone());
    }
    let agents = &programs[..programs.len().saturating_sub(1)];
    let last = agents
        .iter()
        .find(|it| Some(&it.title) == cx.prefs.program.as_ref());
    last.or(agents.first())
        .map_or(String::new(), |it| it.title.clone())
}

/// Brings the likely values and the suggestions up to date with what is typed.
pub fn refresh(form: &mut Form, cx: &mut Context) {
    let (model, place) = (cx.model, place(form, cx.model));
    let host = place.0.as_ref();
    let is_connected =
        |it: &crate::protocol::HostInfo| Some(&it.name) == host && it.state == HostState::Connected;
    if let FormKind::NewTask { surveyed } = &mut form.kind
        && (host.is_none() || model.hosts.iter().any(is_connected))
        && surveyed.replace(place.clone()).as_ref() != Some(&place)
    {
        cx.ui.repository_survey = None;
        let ask = Command::Repository(place.1.clone(), RepositoryCommand::Survey { counts: false });
        cx.send_then(ask.on(host), OnAnswer::StoreRepository(place.clone()));
    }

    if let Some(host) = host {
        look_up_host_programs(cx, host);
    }
    let exists = |it: &&PathBuf| host.is_some() || cx.ui.folder_exists.get(*it) != Some(&false);
    let mut folders: Vec<String> = Vec::new();
    for pane in model.panes.iter().filter(|it| it.info.host == place.0) {
        let folder = pane
            .repository
            .iter()
            .filter(exists)
            .map(|it| shown(host, it, model));
        folders.extend(
            folder
                .filter(|it| !folders.contains(it))
                .collect::<Vec<_>>(),
        );
    }
    let mut agents: Vec<_> = programs(cx, host).into_iter().map(|it| it.title).collect();
    // The last program is the shell.
    agents.pop();
    let answer = survey(&place, cx);
    let repository = answer.and_then(|it| it.as_ref().ok());
    let branches = repository.map_or(Vec::new(), |it| it.branches.clone());
    let hosts = model.hosts.iter().map(|it| it.name.clone()).collect();
    for (field, suggestions, most) in [
        (AGENT_FIELD, agents, usize::MAX),
        (FOLDER_FIELD, folders, MAX_SUGGESTIONS),
        (BASE_FIELD, branches, MAX_SUGGESTIONS),
        (HOST_FIELD, hosts, MAX_SUGGESTIONS),
    ] {
        form.fields[field].suggestions = suggestions.into_iter().take(most).collect();
    }
    form.fields[AGENT_FIELD].placeholder = likely_agent(&place, cx);
    let base = repository.and_then(|it| it.base.clone());
    form.fields[BASE_FIELD].placeholder = base.unwrap_or("The main checkout's".into());
    form.fields[NAME_FIELD].placeholder = match field_value(form, PROMPT_FIELD) {
        Some(prompt) => name_from_prompt(&prompt),
        None => "From the prompt's words".into(),
    };
    form.body = match answer {
        Some(Ok(it)) if !it.needed.is_empty() => format!("Copies {}", it.needed.join(", ")),
        Some(Err(_)) => "▲ That folder is in no git repository".into(),
        _ => String::new(),
    };
}

/// Sends the command that queues the task. Fails with a message if the agent has an unclosed quote.
pub fn submit(form: &mut Form, cx: &mut Context) -> Result<RequestId, String> {
    let place = place(form, cx.model);
    let answer = survey(&place, cx);
    let command = match field_value(form, AGENT_FIELD) {
        // Until the survey is back, only the server knows the repository's agent.
        None if answer.is_none() => Vec::new(),
        agent => command_for(
            &agent.unwrap_or(likely_agent(&place, cx)),
            place.0.as_ref(),
            cx,
        )?,
    };
    let task = NewTask {
        prompt: form.text(PROMPT_FIELD),
        command,
        name: field_value(form, NAME_FIELD),
        base: field_value(form, BASE_FIELD),
        after: None,
        copy: (answer.and_then(|it| it.as_ref().ok())).map_or(Vec::new(), |it| it.needed.clone()),
        folder: place.1,
        host: place.0,
    };
    form.progress_text = "Adding the task…";
    Ok(cx.send_then(Command::Task(task), OnAnswer::AnnounceTask))
}
