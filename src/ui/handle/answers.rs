//! Handles the server's answers to commands.

use super::{components, splits};
use crate::protocol::{
    Answer, Command, Copied, Desktop, Fault, HostCommand, Opened, PaneRef, Placement, RequestId,
    Restored,
};
use crate::ui::command::UiCommand;
use crate::ui::components::ConsentDialog;
use crate::ui::context::Context;
use crate::ui::prefs::push_recent;
use crate::ui::requests::{
    NewAgentChoices, OnAnswer, PendingRequest, error_message, placement_error,
};
use crate::ui::text::{ellipsize, one_line, pluralize};

/// Passes an answer to the component that awaits it, if any, and applies the request's
/// [`OnAnswer`].
pub fn answer(cx: &mut Context, id: RequestId, result: Result<Answer, Fault>) {
    if let Err(Fault::NeedsConsent(texts, host)) = &result
        && let Some(command) = cx.ui.requests.suspend_for_consent(id)
    {
        return cx.open(ConsentDialog::new(
            texts,
            host.as_ref(),
            id,
            command,
            cx.model,
        ));
    }
    let Some(request) = cx.ui.requests.take(id) else {
        return;
    };
    cx.ui.stale = true;
    if let Ok(Answer::Restored(Restored {
        faults,
        need_consent,
        ..
    })) = &result
        && !need_consent.is_empty()
    {
        let panes = need_consent.iter().copied().map(PaneRef::Id).collect();
        let body = format!(
            "{}\nTo keep them as they were, cancel, and start cuebar from a shell that sets them.",
            faults.join("\n")
        );
        let title = "Resume with another endpoint or account?".to_owned();
        let restore = UiCommand::Send(Command::RestoreAnyway(panes));
        return super::execute(cx, restore.with_confirmation(title, body, "Resume anyway"));
    }
    let requester = cx
        .ui
        .components
        .iter()
        .position(|open| open.awaits_answer(id));
    match error_message(&result) {
        None => {
            if matches!(&request.on_answer, OnAnswer::SaveTextIfRefused(text) if *text == cx.prefs.composer)
            {
                cx.prefs.composer.clear();
            }
        }
        Some(why) if requester.is_none() => report_error(cx, &request, why),
        Some(_) => {}
    }
    if let Some((pane, mut hidden)) = cx.ui.suspended.take_if(|it| it.1.awaits_answer(id)) {
        hidden.answer(id, &result, cx);
        cx.ui.suspended = Some((pane, hidden));
    }
    if let Some(index) = requester {
        components::dispatch_at(cx, index, |component, cx| component.answer(id, &result, cx));
    }
    match (result, request.on_answer) {
        (Ok(Answer::Copied(Copied { characters, doubt })), _) => {
            let pane_id = cx.model.pane(request.pane).map(|pane| pane.id);
            cx.ui
                .notices
                .show_message(pane_id, copy_message(characters, doubt));
        }
        (Ok(Answer::Programs(programs)), OnAnswer::StoreHostPrograms(host)) => {
            _ = cx.ui.remote_programs.insert(host, programs)
        }
        (Ok(Answer::Programs(programs)), _) => cx.ui.programs = programs,
        (Ok(Answer::Folders(found)), OnAnswer::StoreFolders(asked)) => {
            let with_result = |folder| {
                let exists = found.contains(&folder);
                (folder, exists)
            };
            cx.ui.folder_exists = asked.into_iter().map(with_result).collect();
        }
        (Ok(Answer::Opened(opened)), OnAnswer::ShowOver(pane)) => {
            splits::show_over(cx, opened.pane, Some(pane))
        }
        (Ok(Answer::Text(text)), OnAnswer::ShowText) => cx.show_message(text.as_str()),
        (Ok(Answer::Repository(repository)), OnAnswer::StoreRepository(place)) => {
            cx.ui.repository_survey = Some((place, Ok(repository)))
        }
        (Err(fault), OnAnswer::StoreRepository(place)) => {
            cx.ui.repository_survey = Some((place, Err(fault.to_string())))
        }
        (Ok(Answer::Placed(placements)), OnAnswer::AnnounceReview) => {
            if let Some(placement) = placements.iter().find(|it| placement_error(it).is_none()) {
                cx.show_message(format!(
                    "{} is asked to review. Its findings will be offered in the bar",
                    placement.name
                ))
            }
        }
        (Ok(Answer::Opened(opened)), OnAnswer::AnnounceTask) => {
            cx.show_message(format!("Added the task {}", opened.name))
        }
        (Ok(_), OnAnswer::BrowseHistory(pane, request)) => {
            cx.ui.views.remove(&pane);
            super::history::browse_local(cx, pane, request)
        }
        (Err(Fault::NeedsLogin(host)), _) => {
            let log_in = UiCommand::Send(Command::Host(host.clone(), HostCommand::LogIn));
            let body = "ssh has something to ask, such as a passphrase or whether you trust the host. It gets a pane of its own.".to_owned();
            super::execute(
                cx,
                log_in.with_confirmation(format!("Log in to {host}?"), body, "Log in"),
            )
        }
        (Ok(Answer::Placed(placements)), on_answer) => {
            report_placements(cx, placements, &on_answer)
        }
        (Ok(Answer::Opened(Opened { pane, .. })), OnAnswer::ShowNewPane { split, choices }) => {
            splits::show(cx, pane, split);
            if let Some(choices) = choices {
                remember_choices(cx, choices);
            }
        }
        _ => {}
    }
}

/// Builds the message shown after a copy. If the copy may have failed, it says how to fix that.
fn copy_message(characters: usize, doubt: Option<Desktop>) -> String {
    let amount = pluralize(characters, "character");
    let remedy = match doubt {
        None | Some(Desktop::Took) => return format!("Copied {amount}"),
        Some(Desktop::Absent) => "allow OSC 52 in its settings".to_owned(),
        Some(Desktop::Lacks(package)) => format!("install {package}"),
        Some(Desktop::Failed(why)) => format!("allow OSC 52 in its settings: {why}"),
    };
    format!("Sent {amount} to the terminal. If they do not paste, {remedy}")
}

/// Shows an error that no open component will show. Rejected text is saved as a prompt, unless the
/// composer still has it.
fn report_error(cx: &mut Context, request: &PendingRequest, why: String) {
    let message = match &request.on_answer {
        OnAnswer::IgnoreError
        | OnAnswer::StoreFolders(_)
        | OnAnswer::StoreRepository(_)
        | OnAnswer::StoreHostPrograms(_) => {
            return;
        }
        OnAnswer::SaveTextIfRefused(text) if *text != cx.prefs.composer => {
            let first_choice = format!("Not sent: {}", ellipsize(&one_line(text), 30));
            let mut name = first_choice.clone();
            let mut number = 1;
            while cx
                .prefs
                .prompts
                .get(&name)
                .is_some_and(|other| other != text)
            {
                number += 1;
                name = format!("{first_choice} ({number})");
            }
            cx.prefs.prompts.insert(name, text.clone());
            format!("{why}\nYour text is saved under Prompts")
        }
        _ => why,
    };
    let pane_id = cx.model.pane(request.pane).map(|pane| pane.id);
    cx.ui.notices.show_warning(pane_id, message);
}

/// Shows the messages and warnings of the panes that accepted a cue.
fn report_placements(cx: &mut Context, mut placements: Vec<Placement>, on_answer: &OnAnswer) {
    placements.retain(|placement| placement_error(placement).is_none());
    if placements.len() > 1 {
        cx.show_message(format!(
            "Broadcast to {}",
            pluralize(placements.len(), "pane")
        ));
    }
    for placement in placements {
        if let Some(text) = placement.text {
            cx.show_pane_message(placement.pane, text);
        }
        // A command's warning was already shown in its form. A button has no form, so warn here.
        if let (OnAnswer::ShowButtonWarning, Some(warning), Some(cue)) =
            (on_answer, placement.warning, placement.cues.last())
        {
            match cx.if_on_screen(placement.pane) {
                Some(pane) => cx
                    .ui
                    .notices
                    .set_cue_warning(pane, cue.id, warning, cx.model.now),
                None => cx.show_warning(format!("{}: {warning}", placement.name)),
            }
        }
    }
}

/// Stores the New agent form's values as suggestions for next time.
fn remember_choices(cx: &mut Context, choices: NewAgentChoices) {
    if let Some(folder) = choices.folder {
        push_recent(&mut cx.prefs.folders, folder);
    }
    if !choices.flags.is_empty() {
        let known = cx.prefs.flags.entry(choices.program.clone()).or_default();
        push_recent(known, choices.flags);
    }
    cx.prefs.program = Some(choices.program);
}
