//! Turns a text, a button or a command's name into cues.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::commands::{answer, find};
use super::job::{Step, after};
use super::pane::Pane;
use super::{Core, Event, upkeep};
use crate::agent::{self, CueText, Payload};
use crate::config::CustomCommand;
use crate::gate::Cue;
use crate::protocol::{
    Answer, Await, Button, CueState, Fault, Offer, Order, PaneId, Placement, Receipt, Source,
    Step as CommandStep, What,
};

/// What an order comes to for one pane.
#[derive(Default)]
struct Resolved {
    /// Each with what it waits for.
    payloads: Vec<(Payload, Vec<Await>)>,
    warning: Option<String>,
    /// Nothing is queued: cuebar itself knows the answer.
    text: Option<String>,
}

impl From<Vec<Payload>> for Resolved {
    fn from(payloads: Vec<Payload>) -> Self {
        Self {
            payloads: payloads
                .into_iter()
                .map(|payload| (payload, Vec::new()))
                .collect(),
            ..Self::default()
        }
    }
}

/// An order may wait for git or the disk. A turn that is stopped meanwhile holds its cues too.
pub fn send(core: &mut Core, order: Order) -> Step {
    let targets = targets(core, &order)?;
    let panes = targets.iter().filter_map(|id| core.panes.get(*id).ok());
    let turns: Vec<_> = panes
        .map(|pane| (pane.spec.id, pane.run.tracker.seen().turns.ended))
        .collect();
    let placed = resolve(core, order, targets);
    after(core, placed, move |core, placed| {
        for (id, ended) in turns {
            if let Ok(pane) = core.panes.get_mut(id)
                && let Some(turn) = &pane.run.tracker.seen().turns.last
                && turn.number > ended
            {
                pane.gate.follow_missed_turn(turn);
            }
        }
        answer(placed?)
    })
}

fn resolve(core: &mut Core, order: Order, targets: Vec<PaneId>) -> Step {
    if !matches!(order.what, What::Action { .. }) {
        let shared = Arc::new(order.what.clone());
        let whats = targets
            .into_iter()
            .map(|id| (id, Arc::clone(&shared)))
            .collect();
        return with_consent(core, order, whats);
    }
    // A name means what the files say at this moment.
    let mut read = upkeep::reload_settings(core);
    for &id in &targets {
        read = after(core, read, move |core, read| {
            read.and_then(|_| upkeep::read_catalog(core, id, true))
        });
    }
    after(core, read, move |core, read| {
        read?;
        let find = |id| {
            Ok((
                id,
                Arc::new(look_up(core, core.panes.get(id)?, order.what.clone())?),
            ))
        };
        let whats = targets
            .into_iter()
            .map(find)
            .collect::<Result<_, Fault>>()?;
        with_consent(core, order, whats)
    })
}

fn own_pane(core: &Core, order: &Order) -> Option<PaneId> {
    core.panes.named(order.from.as_ref()?)
}

/// The present name of the pane that the order came from.
fn sender(core: &Core, order: &Order) -> Option<String> {
    let pane = core.panes.get(own_pane(core, order)?).ok()?;
    Some(pane.spec.name.clone())
}

fn targets(core: &Core, order: &Order) -> Result<Vec<PaneId>, Fault> {
    let named = order
        .panes
        .iter()
        .map(|pane| find(core, pane))
        .collect::<Result<Vec<_>, _>>()?;
    // A shell would hold its cue for ever.
    let is_agent = |pane: &Pane| pane.run.exit().is_none() && pane.run.tracker.profile().is_some();
    let is_meant = |pane: &&Pane| {
        if named.is_empty() {
            is_agent(pane)
        } else {
            named.contains(&pane.spec.id)
        }
    };
    let targets: Vec<&Pane> = core.panes.iter().filter(is_meant).collect();
    if targets.is_empty() {
        return Err(Fault::refused("no agent is running"));
    }
    for pane in targets.iter().filter(|_| order.wants_reply) {
        if own_pane(core, order) == Some(pane.spec.id) {
            return Err(Fault::refused(
                "an agent cannot ask its own pane: it would wait for itself",
            ));
        }
        if !pane
            .run
            .tracker
            .profile()
            .is_some_and(|profile| profile.reads_replies())
        {
            return Err(Fault::refused(
                "cuebar cannot read this program's replies; use send, wait and read",
            ));
        }
    }
    Ok(targets.iter().map(|pane| pane.spec.id).collect())
}

/// Finds an action's name among the custom commands, the buttons and the agent's own commands.
fn look_up(core: &Core, pane: &Pane, what: What) -> Result<What, Fault> {
    let What::Action { name, values } = what else {
        return Ok(what);
    };
    let catalog = &pane.workplace.catalog;
    let profile = pane
        .run
        .tracker
        .profile()
        .map(|profile| profile.name.as_str());
    let custom = core
        .settings
        .config
        .commands
        .iter()
        .chain(&catalog.project.commands);
    let custom = custom.filter(|command| command.is_for(profile));
    if let Some(command) = custom
        .clone()
        .find(|command| command.name.to_lowercase() == name.to_lowercase())
    {
        return Ok(What::Template {
            name: command.name.clone(),
            steps: command.steps.clone(),
            values,
            is_projects: catalog.project.commands.contains(command),
        });
    }
    if let Ok(button) = name.parse() {
        return Ok(What::Button(button));
    }
    let bare = |text: &str| text.trim_start_matches(['/', '$']).to_owned();
    if let Some(command) = catalog
        .commands
        .iter()
        .find(|command| bare(&command.text) == bare(&name))
    {
        return Ok(What::Text(command.text.clone()));
    }
    let buttons = Button::ALL.iter().map(|button| button.word());
    let names: Vec<&str> = buttons
        .chain(custom.map(|command| command.name.as_str()))
        .collect();
    let problems = core.settings.problems().chain(&catalog.project.problems);
    let problems: String = problems.map(|problem| format!("\n{problem}")).collect();
    Err(Fault::Refused(format!(
        "there is no action named {name:?}; try {}, or one of the agent's own commands{problems}",
        names.join(", ")
    )))
}

/// A check from a project's file runs only once the person has agreed to it.
fn with_consent(core: &mut Core, order: Order, whats: Vec<(PaneId, Arc<What>)>) -> Step {
    let mut asked = Vec::new();
    for (id, what) in &whats {
        if let What::Template {
            name,
            steps,
            is_projects: true,
            ..
        } = &**what
        {
            let checks: Vec<String> = template(name, steps).checks().cloned().collect();
            asked.push((core.panes.get(*id)?.spec.folder().to_owned(), checks));
        }
    }
    if asked.iter().all(|(_, checks)| checks.is_empty()) {
        return with_branches(core, order, whats);
    }
    let agreed = super::consent::require(core, asked);
    after(core, agreed, move |core, agreed| {
        agreed.and_then(|_| with_branches(core, order, whats))
    })
}

/// A command that names the branch gets the one of this moment.
fn with_branches(core: &mut Core, order: Order, whats: Vec<(PaneId, Arc<What>)>) -> Step {
    let needs_branch = |what: &What| match what {
        What::Template {
            name,
            steps,
            values,
            ..
        } => {
            template(name, steps).placeholders().contains(&"branch")
                && !values.contains_key("branch")
        }
        _ => false,
    };
    let asking: Vec<PaneId> = whats
        .iter()
        .filter(|(_, what)| needs_branch(what))
        .map(|(id, _)| *id)
        .collect();
    if asking.is_empty() {
        return place(core, &order, &whats);
    }
    let read = upkeep::read_checkouts(core, &asking);
    after(core, read, move |core, read| {
        read.and_then(|_| place(core, &order, &whats))
    })
}

fn template(name: &str, steps: &[CommandStep]) -> CustomCommand {
    CustomCommand {
        name: name.to_owned(),
        steps: steps.to_vec(),
        ..CustomCommand::default()
    }
}

fn place(core: &mut Core, order: &Order, whats: &[(PaneId, Arc<What>)]) -> Step {
    // A long text is cleaned once, and shared by all panes.
    let (label, cleaned): (Arc<str>, _) = match &order.what {
        What::Text(text) => (text.as_str().into(), Some(clean(text))),
        What::Button(button) => (button.word().into(), None),
        What::Restart => (Payload::Restart.label(), None),
        What::Template { name, .. } | What::Action { name, .. } => (name.as_str().into(), None),
    };
    let mut resolutions = Vec::new();
    for (id, what) in whats {
        let pane = core.panes.get(*id)?;
        let resolved = match &**what {
            What::Button(button) => press(pane, *button),
            What::Template {
                name,
                steps,
                values,
                ..
            } => fill(pane, &template(name, steps), values),
            What::Text(text) => {
                let text = cleaned.clone().unwrap_or_else(|| clean(text));
                text.and_then(|text| Ok(vec![payload(pane, &text)?].into()))
            }
            What::Restart if pane.run.tracker.profile().is_none() => Err(Fault::refused(
                "cuebar cannot tell when this program is idle; restart it at once instead",
            )),
            What::Restart => Ok(vec![Payload::Restart].into()),
            What::Action { .. } => Err(Fault::Bug),
        };
        // An action that a pane cannot do ends a script's order before any pane has a cue.
        match (resolved, &order.what) {
            (Err(fault), What::Action { .. }) => return Err(fault),
            (resolved, _) => resolutions.push((
                *id,
                resolved,
                order.source != Source::CommandLine && is_click(what),
                super::waits::of_order(core, *id, &order.when, order.source)?,
            )),
        }
    }
    let (own, from) = (own_pane(core, order), sender(core, order));
    let mut placements = Vec::new();
    for (id, resolved, is_click, waits) in resolutions {
        let mut placement = Placement {
            pane: id,
            name: core.panes.get(id)?.spec.name.clone(),
            cues: Vec::new(),
            warning: None,
            text: None,
            own: own == Some(id),
        };
        let queued = resolved.and_then(|mut resolved| {
            if let Some((_, own)) = resolved.payloads.first_mut() {
                own.splice(..0, waits);
            }
            enqueue(core, order, resolved, is_click, &mut placement)
        });
        if let Err(fault) = queued {
            let payload = Payload::Text(Arc::clone(&label));
            let refused = Cue {
                from: from.clone(),
                ..Cue::new(core.next_cue(), payload, order.source)
            };
            let cue = refused.info(CueState::Failed, None, &format!("refused: {fault}"));
            placement.cues.push(cue.clone());
            core.events.push(Event::Cue(
                id,
                Receipt {
                    pane: placement.name.clone(),
                    cue,
                },
            ));
        }
        placements.push(placement);
    }
    answer(Answer::Placed(placements))
}

fn is_click(what: &What) -> bool {
    match what {
        What::Button(_) => true,
        What::Text(text) => text.starts_with('/'),
        _ => false,
    }
}

/// Queues all or none.
fn enqueue(
    core: &mut Core,
    order: &Order,
    resolved: Resolved,
    is_click: bool,
    placement: &mut Placement,
) -> Result<(), Fault> {
    let from = sender(core, order);
    let cue = |(payload, waits)| Cue {
        from: from.clone(),
        waits,
        ..Cue::new(core.next_cue(), payload, order.source)
    };
    let cues: Vec<Cue> = resolved.payloads.into_iter().map(cue).collect();
    let listed: Vec<_> = cues
        .iter()
        .map(|cue| cue.info(CueState::Queued, None, "queued"))
        .collect();
    let pane = core.panes.get_mut(placement.pane)?;
    pane.check_running()?;
    pane.gate
        .enqueue(cues, is_click && order.when == Default::default())?;
    pane.run.observe_by(core.now);
    if let Some(last) = listed.last().filter(|_| order.wants_reply) {
        pane.questions.expect(last.id);
    }
    placement.cues = listed;
    placement.warning = resolved.warning;
    placement.text = resolved.text;
    Ok(())
}

pub fn clean(text: &str) -> Result<Arc<str>, Fault> {
    agent::clean_text(text)
        .map(Arc::from)
        .map_err(Fault::Refused)
}

/// Refuses a text that this pane's agent must not be sent.
pub fn payload(pane: &Pane, text: &Arc<str>) -> Result<Payload, Fault> {
    if let Some(profile) = pane.run.tracker.profile() {
        CueText::check(text, profile).map_err(Fault::Refused)?;
    }
    Ok(Payload::Text(Arc::clone(text)))
}

fn fill(
    pane: &Pane,
    command: &CustomCommand,
    given: &BTreeMap<String, String>,
) -> Result<Resolved, Fault> {
    let mut values = pane.state().placeholders();
    values.extend(given.clone());
    let steps = command
        .fill(&values)
        .map_err(|why| Fault::Refused(format!("{why}; give it with --set NAME=VALUE")))?;
    let (mut resolved, mut waits) = (Resolved::default(), Vec::new());
    for step in steps {
        match step {
            CommandStep::Text(text) => resolved
                .payloads
                .push((payload(pane, &clean(&text)?)?, std::mem::take(&mut waits))),
            CommandStep::Check(check) => waits.push(Await::Check(check)),
            CommandStep::Person => waits.push(Await::Person),
        }
    }
    if !waits.is_empty() {
        resolved
            .payloads
            .push((Payload::End(command.name.clone()), waits));
    }
    Ok(resolved)
}

fn press(pane: &Pane, button: Button) -> Result<Resolved, Fault> {
    let tracker = &pane.run.tracker;
    let profile = tracker.profile().ok_or_else(|| {
        Fault::Refused(format!(
            "{} has no profile, so cuebar does not know its {button} command",
            pane.spec.name
        ))
    })?;
    match agent::press(profile, button, tracker.seen().plan) {
        (Offer::Cue { warning, .. }, payload) => Ok(Resolved {
            warning,
            ..Resolved::from(Vec::from_iter(payload))
        }),
        (Offer::Unavailable(why), _) => Err(Fault::Refused(why)),
        (Offer::Popover, _) => {
            let facts = tracker.facts();
            let known = [
                facts.percent().map(|percent| format!("{percent}%")),
                facts.tokens.map(|tokens| format!("{tokens} tokens")),
            ];
            let known = known.into_iter().flatten().collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "unknown" } else { &known };
            Ok(Resolved {
                text: Some(format!("context: {known}")),
                ..Resolved::default()
            })
        }
    }
}
