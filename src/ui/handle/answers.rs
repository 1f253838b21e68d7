//! What follows from the answer to a command.

use super::{components, splits};
use crate::protocol::{
    Answer, Command, Copied, Desktop, Fault, HostCommand, Opened, PaneRef, Placement, RequestId,
    Restored,
};
use crate::ui::command::UiCommand;
use crate::ui::components::Consent;
use crate::ui::context::Context;
use crate::ui::prefs::remember;
use crate::ui::requests::{NewAgentChoices, Request, Sequel, refusal, refusal_in};
use crate::ui::text::{count, fit, one_line};

pub fn answer(cx: &mut Context, id: RequestId, result: Result<Answer, Fault>) {
    if let Err(Fault::NeedsConsent(texts, host)) = &result
        && let Some(command) = cx.ui.requests.hold(id)
    {
        return cx.open(Consent::new(texts, host.as_ref(), id, command, cx.model));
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
        return super::carry_out(cx, restore.confirmed(title, body, "Resume anyway"));
    }
    let asker = cx.ui.components.iter().position(|open| open.awaits(id));
    match refusal(&result) {
        None => {
            if matches!(&request.sequel, Sequel::Composed(text) if *text == cx.prefs.composer) {
                cx.prefs.composer.clear();
            }
        }
        Some(why) if asker.is_none() => report_refusal(cx, &request, why),
        Some(_) => {}
    }
    if let Some(index) = asker {
        components::deliver_at(cx, index, |component, cx| component.answer(id, &result, cx));
    }
    match (result, request.sequel) {
        (Ok(Answer::Copied(Copied { characters, doubt })), _) => {
            let about = cx.model.pane(request.about).map(|pane| pane.id);
            cx.ui.notices.tell(about, copy_report(characters, doubt));
        }
        (Ok(Answer::Programs(programs)), Sequel::ProgramsOn(host)) => {
            _ = cx.ui.far_programs.insert(host, programs)
        }
        (Ok(Answer::Programs(programs)), _) => cx.ui.programs = programs,
        (Ok(Answer::Text(text)), Sequel::Stopped) => cx.warn(text),
        (Ok(Answer::Repository(repository)), Sequel::Surveyed(place)) => {
            cx.ui.survey = Some((place, Ok(repository)))
        }
        (Err(fault), Sequel::Surveyed(place)) => {
            cx.ui.survey = Some((place, Err(fault.to_string())))
        }
        (Ok(Answer::Turns(page)), Sequel::HandOn(pane)) => {
            match page.turns.into_iter().find_map(|turn| turn.reply) {
                Some(reply) => super::carry_out(cx, UiCommand::HandOn(pane, reply)),
                None => cx.tell_about(pane, "There is no reply yet"),
            }
        }
        (Ok(Answer::Placed(placements)), Sequel::Reviewing) => {
            if let Some(placement) = placements.iter().find(|it| refusal_in(it).is_none()) {
                cx.tell(format!(
                    "{} is asked to review. Its findings will be offered in the bar",
                    placement.name
                ))
            }
        }
        (Ok(_), Sequel::History(pane, wish)) => {
            cx.ui.views.remove(&pane);
            super::history::browse_here(cx, pane, wish)
        }
        (Err(Fault::NeedsLogin(host)), _) => {
            let log_in = UiCommand::Send(Command::Host(host.clone(), HostCommand::LogIn));
            let body = "ssh has something to ask, such as a passphrase or whether you trust the host. It gets a pane of its own.".to_owned();
            super::carry_out(
                cx,
                log_in.confirmed(format!("Log in to {host}?"), body, "Log in"),
            )
        }
        (Ok(Answer::Placed(placements)), sequel) => report_placements(cx, placements, &sequel),
        (Ok(Answer::Opened(Opened { pane, .. })), Sequel::Opened { split, choices }) => {
            splits::show(cx, pane, split);
            if let Some(choices) = choices {
                remember_choices(cx, choices);
            }
        }
        _ => {}
    }
}

fn copy_report(characters: usize, doubt: Option<Desktop>) -> String {
    let amount = count(characters, "character");
    let remedy = match doubt {
        None | Some(Desktop::Took) => return format!("Copied {amount}"),
        Some(Desktop::Absent) => "allow OSC 52 in its settings".to_owned(),
        Some(Desktop::Lacks(package)) => format!("install {package}"),
        Some(Desktop::Failed(why)) => format!("allow OSC 52 in its settings: {why}"),
    };
    format!("Sent {amount} to the terminal. If they do not paste, {remedy}")
}

/// Tells of a refusal that no open form shows, and finds a place for the text that was refused.
fn report_refusal(cx: &mut Context, request: &Request, why: String) {
    let message = match &request.sequel {
        Sequel::Silence | Sequel::Surveyed(_) | Sequel::ProgramsOn(_) => return,
        Sequel::Composed(text) if *text != cx.prefs.composer => {
            let first_choice = format!("Not sent: {}", fit(&one_line(text), 30));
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
    let about = cx.model.pane(request.about).map(|pane| pane.id);
    cx.ui.notices.warn(about, message);
}

fn report_placements(cx: &mut Context, mut placements: Vec<Placement>, sequel: &Sequel) {
    placements.retain(|placement| refusal_in(placement).is_none());
    if placements.len() > 1 {
        cx.tell(format!("Broadcast to {}", count(placements.len(), "pane")));
    }
    for placement in placements {
        if let Some(text) = placement.text {
            cx.tell_about(placement.pane, text);
        }
        // A form shows a command's warning before it is sent. A button has no form.
        if let (Sequel::Pressed, Some(warning), Some(cue)) =
            (sequel, placement.warning, placement.cues.last())
        {
            match cx.on_screen(placement.pane) {
                Some(pane) => cx
                    .ui
                    .notices
                    .warn_of_cue(pane, cue.id, warning, cx.model.now),
                None => cx.warn(format!("{}: {warning}", placement.name)),
            }
        }
    }
}

fn remember_choices(cx: &mut Context, choices: NewAgentChoices) {
    if let Some(folder) = choices.folder {
        remember(&mut cx.prefs.folders, folder);
    }
    if !choices.flags.is_empty() {
        let known = cx.prefs.flags.entry(choices.program.clone()).or_default();
        remember(known, choices.flags);
    }
    cx.prefs.program = Some(choices.program);
}
