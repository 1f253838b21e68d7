//! Turns a request to send (an `Order`: a text, a button or a command's name) into cues.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ServerHandler;
use crate::agent::{self, CueText};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::pane::Pane;
use crate::core::{CoreState, Event, background, dependencies};
use crate::git::{self, Git};
use crate::persist::{Cue, Payload};
use crate::protocol::{
    Await, Button, CueState, CustomCommand, Fault, Handle, Moment, Offer, Order, Otherwise, PaneId,
    Placement, Receipt, ShellCheck, Source, Step, What, When, request,
};
use crate::system::consent;

/// What a request to send comes to in one pane, once a name in it has been looked up.
enum OrderContent {
    /// A text that is cleaned already, or why it cannot be sent.
    Text(Result<Arc<str>, Fault>),
    Button(Button),
    Restart,
    Custom {
        command: CustomCommand,
        /// The values that the sender gave for its placeholders.
        values: BTreeMap<String, String>,
        /// It is from the project's file, so its checks need the person's consent.
        is_projects: bool,
    },
}

/// The cues that a request to send comes to in one pane.
#[derive(Default)]
struct PlannedCues {
    /// Each with what it waits for.
    payloads: Vec<(Payload, Vec<Await>)>,
    warning: Option<String>,
    /// Nothing is queued, and this is the answer.
    text: Option<String>,
}

impl PlannedCues {
    fn of(payloads: impl IntoIterator<Item = Payload>) -> Self {
        Self {
            payloads: payloads
                .into_iter()
                .map(|payload| (payload, Vec::new()))
                .collect(),
            ..Self::default()
        }
    }
}

impl Handle<request::Send> for ServerHandler<'_> {
    async fn handle(self, request: request::Send) -> Result<Vec<Placement>, Fault> {
        let mut order = request.order;
        let named = std::mem::take(&mut order.images);
        if let (What::Text(text), false) = (order.what.clone(), named.is_empty())
            && let Some(&first) = target_panes(self.core, &order)?.first()
        {
            let folder = crate::system::launch::pane_folder(&self.core.paths, first);
            let storing = self
                .core
                .job("storing the images", SHORT_JOB_TIMEOUT, move |off_loop| {
                    crate::system::images::store_named(off_loop, &folder, text, &named)
                });
            order.what = What::Text(storing.await?);
        }
        enqueue_send_request(self.core, order).await
    }
}

pub async fn enqueue_send_request(core: &CoreState, order: Order) -> Result<Vec<Placement>, Fault> {
    let targets = target_panes(core, &order)?;
    let turns_before: Vec<u64> = targets
        .iter()
        .map(|id| Ok(core.pane(*id)?.agent_observation().turns.ended))
        .collect::<Result<_, Fault>>()?;

    let mut meanings = Vec::new();
    if let What::Action { name, values } = &order.what {
        // A name means what the files say at this moment.
        background::reload_settings(core).await?;
        for &id in &targets {
            background::read_commands_and_project(core, id, true).await?;
            meanings.push(find_command(core, &*core.pane(id)?, name, values)?);
        }
    } else {
        // A long text is cleaned once, and shared by all panes.
        meanings.push(OrderContent::of(&order.what)?);
    }
    let per_pane: Vec<(PaneId, &OrderContent)> = targets
        .iter()
        .copied()
        .zip(meanings.iter().cycle())
        .collect();
    for &(id, meaning) in &per_pane {
        prepare_pane_for_send(core, id, meaning).await?;
    }
    let placements = enqueue_in_panes(core, &order, &per_pane)?;

    // A turn that was stopped while the request waited for git or the disk holds its cues too.
    for (id, ended_before) in targets.into_iter().zip(turns_before) {
        let mut pane = core.pane_mut(id)?;
        if let Some(turn) = pane
            .agent_observation()
            .turns
            .last
            .clone()
            .filter(|turn| turn.number > ended_before)
        {
            pane.gate_mut().pause_if_turn_incomplete(&turn);
        }
    }
    Ok(placements)
}

/// Sends a prompt that cuebar has put together to one pane.
pub async fn send_text(
    core: &CoreState,
    id: PaneId,
    text: String,
    source: Source,
) -> Result<Vec<Placement>, Fault> {
    enqueue_send_request(
        core,
        Order::new(
            vec![crate::protocol::PaneRef::Id(id)],
            What::Text(text),
            source,
        ),
    )
    .await
}

/// The pane in which the request's sender runs.
fn pane_of_sender(core: &CoreState, order: &Order) -> Option<PaneId> {
    core.panes().find_by_name(order.from.as_ref()?)
}

/// The panes that the request names, or with none named, all running agents. In the person's order.
fn target_panes(core: &CoreState, order: &Order) -> Result<Vec<PaneId>, Fault> {
    let named = order
        .panes
        .iter()
        .map(|pane| core.find_pane(pane))
        .collect::<Result<Vec<_>, _>>()?;
    let is_target = |pane: &&Pane| match named.as_slice() {
        // A shell would hold its cue for ever.
        [] => pane.current_run().exit_code_and_time().is_none() && pane.profile().is_some(),
        named => named.contains(&pane.id()),
    };
    let panes = core.panes();
    let targets: Vec<&Pane> = panes.iter().filter(is_target).collect();
    if targets.is_empty() {
        return Err(Fault::refused("no agent is running"));
    }
    if order.wants_reply {
        for pane in &targets {
            if pane_of_sender(core, order) == Some(pane.id()) {
                return Err(Fault::refused(
                    "an agent cannot ask its own pane: it would wait for itself",
                ));
            }
            if !pane
                .profile()
                .is_some_and(|profile| profile.can_extract_replies())
            {
                return Err(Fault::refused(
                    "cuebar cannot read this program's replies; use send, wait and read",
                ));
            }
        }
    }
    Ok(targets.into_iter().map(Pane::id).collect())
}

impl OrderContent {
    fn of(what: &What) -> Result<Self, Fault> {
        Ok(match what {
            What::Text(text) => Self::Text(validate_cue_text(text)),
            What::Button(button) => Self::Button(*button),
            What::Restart => Self::Restart,
            What::Template {
                name,
                steps,
                values,
                is_projects,
            } => Self::Custom {
                command: CustomCommand {
                    name: name.clone(),
                    steps: steps.clone(),
                    ..CustomCommand::default()
                },
                values: values.clone(),
                is_projects: *is_projects,
            },
            What::Action { .. } => return Err(Fault::Bug),
        })
    }

    /// Whether it is one of the bar's buttons, or one of the agent's own commands.
    fn is_button_or_command(&self) -> bool {
        match self {
            Self::Button(_) => true,
            Self::Text(Ok(text)) => text.starts_with('/'),
            _ => false,
        }
    }
}

/// Finds a name among the custom commands, the buttons and the agent's own commands, in that order.
fn find_command(
    core: &CoreState,
    pane: &Pane,
    name: &str,
    values: &BTreeMap<String, String>,
) -> Result<OrderContent, Fault> {
    let (settings, catalog) = (core.settings(), pane.command_catalog());
    let profile = pane.profile().map(|profile| profile.name.as_str());
    let custom = settings
        .config
        .commands
        .iter()
        .chain(&catalog.project.commands);
    let custom = custom.filter(|command| command.is_for(profile));
    if let Some(command) = custom
        .clone()
        .find(|command| command.name.to_lowercase() == name.to_lowercase())
    {
        let is_projects = catalog.project.commands.contains(command);
        return Ok(OrderContent::Custom {
            command: command.clone(),
            values: values.clone(),
            is_projects,
        });
    }
    if let Ok(button) = name.parse() {
        return Ok(OrderContent::Button(button));
    }
    let bare = |text: &str| text.trim_start_matches(['/', '$']).to_owned();
    if let Some(command) = catalog
        .commands
        .iter()
        .find(|command| bare(&command.text) == bare(name))
    {
        return Ok(OrderContent::Text(validate_cue_text(&command.text)));
    }
    let buttons = Button::ALL.iter().map(|button| button.word());
    let names: Vec<&str> = buttons
        .chain(custom.map(|command| command.name.as_str()))
        .collect();
    let problems = settings.problems().chain(&catalog.project.problems);
    let problems: String = problems.map(|problem| format!("\n{problem}")).collect();
    Err(Fault::Refused(format!(
        "there is no action named {name:?}; try {}, or one of the agent's own commands{problems}",
        names.join(", ")
    )))
}

/// Does what a custom command needs from the disk: the consent to its checks, and the present branch.
async fn prepare_pane_for_send(
    core: &CoreState,
    id: PaneId,
    meaning: &OrderContent,
) -> Result<(), Fault> {
    let OrderContent::Custom {
        command,
        values,
        is_projects,
    } = meaning
    else {
        return Ok(());
    };
    let checks: Vec<String> = command.checks().cloned().collect();
    if *is_projects && !checks.is_empty() {
        let (paths, folder) = (core.paths.clone(), core.pane(id)?.folder().to_owned());
        core.job("reading your answers", SHORT_JOB_TIMEOUT, move |off_loop| {
            consent::require(
                off_loop,
                &paths,
                || git::project_root(&Git::new(off_loop, &folder)),
                &checks,
            )
        })
        .await?;
    }
    if command.placeholders().contains(&"branch") && !values.contains_key("branch") {
        background::read_checkout(core, id).await?;
    }
    Ok(())
}

/// Queues the cues in each pane. A pane that refuses them gets a `failed` receipt, but if one cannot do
/// a named action, the whole request fails and nothing is queued.
fn enqueue_in_panes(
    core: &CoreState,
    order: &Order,
    per_pane: &[(PaneId, &OrderContent)],
) -> Result<Vec<Placement>, Fault> {
    let mut plans = Vec::new();
    for &(id, meaning) in per_pane {
        let planned = match plan_cues(&*core.pane(id)?, meaning) {
            // A named action that one pane cannot do is refused before any pane has a cue.
            Err(fault) if matches!(order.what, What::Action { .. }) => return Err(fault),
            planned => planned,
        };
        let is_click = order.source != Source::CommandLine && meaning.is_button_or_command();
        plans.push((
            id,
            planned,
            is_click,
            wait_conditions_for_send(core, id, &order.when, order.source)?,
        ));
    }

    let sender = pane_of_sender(core, order);
    let from = sender.and_then(|id| Some(core.pane(id).ok()?.name().to_owned()));
    let new_cue = |payload, waits| Cue {
        from: from.clone(),
        waits,
        ..Cue::new(core.next_cue_id(), payload, order.source)
    };
    let mut placements = Vec::new();
    for (id, planned, is_click, waits) in plans {
        let mut pane = core.pane_mut(id)?;
        let mut placement = Placement {
            pane: id,
            name: pane.name().to_owned(),
            cues: Vec::new(),
            warning: None,
            text: None,
            own: sender == Some(id),
        };
        let queued = planned.and_then(|mut planned| {
            if let Some((_, first_waits)) = planned.payloads.first_mut() {
                first_waits.splice(..0, waits);
            }
            let cues: Vec<Cue> = planned
                .payloads
                .into_iter()
                .map(|(payload, waits)| new_cue(payload, waits))
                .collect();
            let listed: Vec<_> = cues
                .iter()
                .map(|cue| cue.info(CueState::Queued, None, "queued"))
                .collect();
            pane.ensure_accepts_cues()?;
            pane.gate_mut()
                .enqueue(cues, is_click && order.when == When::default())?;
            if order.wants_reply
                && let Some(last) = listed.last()
            {
                pane.await_reply(last.id);
            }
            (placement.cues, placement.warning, placement.text) =
                (listed, planned.warning, planned.text);
            Ok(())
        });
        if let Err(fault) = queued {
            let refused = new_cue(
                Payload::Text(log_label_for_refused_send(&order.what)),
                Vec::new(),
            );
            let cue = refused.info(CueState::Failed, None, &format!("refused: {fault}"));
            placement.cues.push(cue.clone());
            core.emit(Event::Cue(
                id,
                Receipt {
                    pane: placement.name.clone(),
                    cue,
                },
            ));
        }
        placements.push(placement);
    }
    Ok(placements)
}

/// What the log shows of a request to send that was refused.
fn log_label_for_refused_send(what: &What) -> Arc<str> {
    match what {
        What::Text(text) => text.as_str().into(),
        What::Button(button) => button.word().into(),
        What::Restart => Payload::Restart.label(),
        What::Template { name, .. } | What::Action { name, .. } => name.as_str().into(),
    }
}

fn plan_cues(pane: &Pane, meaning: &OrderContent) -> Result<PlannedCues, Fault> {
    match meaning {
        OrderContent::Text(text) => Ok(PlannedCues::of([text_payload(pane, &text.clone()?)?])),
        OrderContent::Button(button) => plan_button(pane, *button),
        OrderContent::Custom {
            command, values, ..
        } => plan_steps(pane, command, values),
        OrderContent::Restart if pane.profile().is_some() => {
            Ok(PlannedCues::of([Payload::Restart]))
        }
        OrderContent::Restart
            if pane.is_unstarted() || pane.has_failed_setup() && pane.spec().task.is_some() =>
        {
            Err(Fault::Refused(format!(
                "the task has not started; if it has failed to, `cuebar resume {}` tries again",
                pane.name()
            )))
        }
        OrderContent::Restart => Err(Fault::refused(
            "cuebar cannot tell when this program is idle; restart it at once instead",
        )),
    }
}

/// A check or a wait among the steps becomes a wait of the text that follows it.
fn plan_steps(
    pane: &Pane,
    command: &CustomCommand,
    given: &BTreeMap<String, String>,
) -> Result<PlannedCues, Fault> {
    // Only a command with `run` has no steps.
    if command.steps.is_empty() {
        return Err(Fault::Refused(format!(
            "`{}` opens a tool over the pane, so it cannot be queued; choose it under Commands in a window",
            command.name
        )));
    }
    let mut values = pane.details().placeholders();
    values.extend(given.clone());
    let steps = command
        .fill(&values)
        .map_err(|why| Fault::Refused(format!("{why}; give it with --set NAME=VALUE")))?;
    let (mut planned, mut waits) = (PlannedCues::default(), Vec::new());
    for step in steps {
        match step {
            Step::Text(text) => planned.payloads.push((
                text_payload(pane, &validate_cue_text(&text)?)?,
                std::mem::take(&mut waits),
            )),
            Step::Check(check) => waits.push(Await::Check(check)),
            Step::Person => waits.push(Await::Person),
        }
    }
    if !waits.is_empty() {
        planned
            .payloads
            .push((Payload::End(command.name.clone()), waits));
    }
    Ok(planned)
}

fn plan_button(pane: &Pane, button: Button) -> Result<PlannedCues, Fault> {
    let Some(profile) = pane.profile() else {
        return Err(Fault::Refused(format!(
            "{} has no profile, so cuebar does not know its {button} command",
            pane.name()
        )));
    };
    match agent::button_offer_and_cue(profile, button, pane.agent_observation().is_plan_mode) {
        (Offer::Cue { warning, .. }, payload) => Ok(PlannedCues {
            warning,
            ..PlannedCues::of(payload)
        }),
        (Offer::Unavailable(why), _) => Err(Fault::Refused(why)),
        (Offer::Popover, _) => {
            let facts = pane.tracker().facts();
            let known = [
                facts
                    .context_used_percent()
                    .map(|percent| format!("{percent}%")),
                facts
                    .context_tokens
                    .map(|tokens| format!("{tokens} tokens")),
            ];
            let known = known.into_iter().flatten().collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "unknown" } else { &known };
            Ok(PlannedCues {
                text: Some(format!("context: {known}")),
                ..PlannedCues::default()
            })
        }
    }
}

/// What the first cue of a request to send for the pane `own` waits for.
pub fn wait_conditions_for_send(
    core: &CoreState,
    own: PaneId,
    when: &When,
    source: Source,
) -> Result<Vec<Await>, Fault> {
    let mut waits = Vec::new();
    if let Some(time) = when.time {
        // A time that was meant in another zone than this machine's is a fixed moment.
        let offset = time
            .offset
            .filter(|offset| *offset == core.clock.borrow().offset_at(time.seconds));
        waits.push(Await::Time(Moment { offset, ..time }));
    }
    if let Some(other) = &when.after {
        waits.push(dependencies::make_wait_for_pane(core, own, other)?);
    }
    if let Some(command) = &when.check {
        if command.trim().is_empty() || command.contains('\0') {
            return Err(Fault::refused("the check is no command"));
        }
        // A failed check cancels a script's cue, and the script is told. It only pauses a person's, who
        // would otherwise have to write the text again.
        let otherwise = if source == Source::CommandLine {
            Otherwise::Cancel
        } else {
            Otherwise::Pause
        };
        waits.push(Await::Check(ShellCheck {
            command: command.clone(),
            seconds: ShellCheck::DEFAULT_TIMEOUT_SECONDS,
            otherwise,
        }));
    }
    if when.person {
        waits.push(Await::Person);
    }
    Ok(waits)
}

/// Makes a text safe to paste, or refuses it.
pub fn validate_cue_text(text: &str) -> Result<Arc<str>, Fault> {
    agent::clean_text(text)
        .map(Arc::from)
        .map_err(Fault::Refused)
}

/// Refuses a text that this pane's agent must not be sent.
pub fn text_payload(pane: &Pane, text: &Arc<str>) -> Result<Payload, Fault> {
    if let Some(profile) = pane.profile() {
        CueText::ensure_sendable(text, profile).map_err(Fault::Refused)?;
    }
    Ok(Payload::Text(Arc::clone(text)))
}

/// The first cue of a request to send for one pane, unless the pane refused it.
pub fn queued_cue(placements: &[Placement]) -> Option<crate::protocol::CueId> {
    let cue = placements.first()?.cues.first()?;
    (!cue.state.is_final()).then_some(cue.id)
}
