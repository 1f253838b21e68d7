//! Reads the handover of release 0.2.0. This is the only code that knows its shape.
//!
//! That release serialized its internal types as they were, with each time counted from the moment
//! of writing. The paths below are those of its private fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ciborium::Value;
use serde::de::DeserializeOwned;

use super::*;
use crate::persist::{Cause, CheckFailure, CheckStage, Cue, Record, Setback, Spec};
use crate::protocol::{
    Await, CueId, FailedCheck, Outcome, PaneDetails, PaneId, PauseReason, ShellCheck, Status,
};

pub(super) fn migrate(bytes: &[u8]) -> Result<Handover> {
    let value: Value = ciborium::from_reader(bytes).context("it is damaged")?;
    let old = Old(&value);
    let core = core(old.at("core")?)?;
    Ok(Handover {
        now: Uptime::default(),
        lock: old.get("lock")?,
        listener: old.get("listener")?,
        clients: old.get("clients")?,
        asked_by: old.get("asked_by")?,
        scripts: scripts(old.at("scripts")?)?,
        attaching: old.at("attaching")?.map_entries(attaching)?,
        windows: old.at("windows")?.map_items(window)?,
        hosts: HostsHandover {
            hosts: old.at("hosts.all")?.map_entries(|_: u64, it| host(it))?,
            caller: old.get("hosts.caller")?,
        },
        broadcasts: old.get("hosts.gatherings.parts")?,
        peers: PeersHandover {
            arriving: old.get("peers.arriving")?,
            sessions: old
                .at("peers.sessions")?
                .map_items(|it| session(it, &core))?,
            identity: old.get("peers.identity")?,
        },
        core,
    })
}

/// A part of the old handover.
#[derive(Clone, Copy)]
struct Old<'a>(&'a Value);

impl<'a> Old<'a> {
    /// The part at a path of field names and list indexes, such as `files.0.path`.
    fn at(self, path: &str) -> Result<Self> {
        let step = |value: &'a Value, name: &str| match value {
            Value::Map(fields) => fields
                .iter()
                .find(|(key, _)| key.as_text() == Some(name))
                .map(|(_, value)| value),
            Value::Array(items) => items.get(name.parse::<usize>().ok()?),
            _ => None,
        };
        let found = path.split('.').try_fold(self.0, step);
        found
            .map(Self)
            .with_context(|| format!("it lacks `{path}`"))
    }

    /// Only an `Option` may be missing, as with serde.
    fn get<T: DeserializeOwned>(self, path: &str) -> Result<T> {
        self.at(path)
            .unwrap_or(Self(&Value::Null))
            .read()
            .with_context(|| format!("cannot read `{path}`"))
    }

    fn read<T: DeserializeOwned>(self) -> Result<T> {
        Ok(self.0.deserialized()?)
    }

    /// Returns `None` if the value is null.
    fn optional(self) -> Option<Self> {
        (!self.0.is_null()).then_some(self)
    }

    fn map_items<T>(self, convert: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.0.as_array().context("a list was expected")?;
        items.iter().map(Self).map(convert).collect()
    }

    fn map_entries<K: DeserializeOwned, T>(
        self,
        mut convert: impl FnMut(K, Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let entries = self.0.as_map().context("a map was expected")?;
        entries
            .iter()
            .map(|(key, value)| convert(Self(key).read()?, Self(value)))
            .collect()
    }
}

fn core(old: Old) -> Result<CoreHandover> {
    let order: Vec<PaneId> = old.get("panes.order")?;
    let mut panes = old.at("panes.all")?.map_entries(|_: PaneId, it| pane(it))?;
    panes.sort_by_key(|pane| order.iter().position(|id| *id == pane.spec.id));
    Ok(CoreHandover {
        last_ids: old.get("counters")?,
        panes,
        restorable: old.get("earlier")?,
    })
}

fn pane(old: Old) -> Result<PaneHandover> {
    let spec: Spec = old.get("spec")?;
    let run = run(old.at("run")?)?;
    let mut gate = gate(old.at("gate")?)?;
    gate.record = record(old.at("gate")?, &spec, &run, &gate)?;
    let need: Option<(String, Uptime)> = old.get("attention.need")?;
    let seen: (u64, bool) = old.get("attention.seen")?;
    let has_exited = matches!(run.process, ProcessHandover::Exited { .. });
    let has_unseen_news = need.is_some() || seen != (run.agent.turns.ended, has_exited);
    Ok(PaneHandover {
        spec,
        caller: old.get("caller")?,
        run,
        gate,
        is_not_started: old.get("gate.queue.set_aside")?,
        closes_when_done: old.get("closes_when_done")?,
        is_one_shot: old.get("is_one_shot")?,
        review: old.get("reading")?,
        reviewers: Vec::from_iter(old.get::<Option<_>>("review")?),
        awaited_replies: old.get("questions")?,
        guest_launch: old.get("guest_start")?,
        guest_left: old.get("guest_left")?,
        repository: RepositoryHandover {
            checkout: old.get("workplace.checkout")?,
            changes: old.get("workplace.changes")?,
            head: None,
            is_landed: false,
            pull_request: old.get("workplace.pull.known")?,
            recorded_ci_failure: None,
            poll_interval: old.get("workplace.pull.pause")?,
            last_poll: None,
            next_poll: old.get("workplace.pull.due")?,
        },
        foreground_label: old.get("workplace.runs")?,
        attention: AttentionHandover {
            needs_person_since: need.map(|(_, since)| since),
            notify_at: old.get("attention.call_at")?,
            seen_turns: seen.0,
            has_unseen_news,
        },
        cue_held_since: old.get("attention.held_since")?,
        last_cue: old.get("last_cue")?,
        receipts: old.get("receipts")?,
        notice: old.get("notice")?,
    })
}

fn run(old: Old) -> Result<RunHandover> {
    let process = match old.at("life.Running") {
        Ok(pty) => ProcessHandover::Running(PtyHandover {
            master: pty.get("channel.fd")?,
            unwritten: pty.get("channel.unwritten")?,
            pid: pty.get("pid")?,
            is_stopped: pty.get("stopped")?,
            device: pty.get("device")?,
            placeholder: pty.get("placeholder")?,
        }),
        Err(_) => old.get("life")?,
    };
    Ok(RunHandover {
        process,
        terminal: Blob::new(old.at("terminal")?.0)?,
        agent: agent(old.at("tracker")?)?,
        files: old.at("files")?.optional().map(agent_files).transpose()?,
        name_at_launch: old.get("alias")?,
        token: old.get("token")?,
        last_report: old.get("last_said.0")?,
        last_title: old.get("last_said.1")?,
        last_output: old.get("last_output")?,
        foreground_group: old.get("foreground")?,
        guest_group: old.get("adopted")?,
        is_identified: old.get("sighted")?,
        resumed: old.get("resumed")?,
        told_focus: old.get("told_focus")?,
        wanted_size: old.get("wanted_size")?,
    })
}

fn agent(old: Old) -> Result<AgentHandover> {
    Ok(AgentHandover {
        profile: old.get("seen.profile")?,
        status: old.get("seen.status")?,
        guessed: old.get("seen.guessed")?,
        status_since: old.get("seen.since")?,
        started: old.get("started")?,
        has_shown_start: old.get("has_shown_start")?,
        plan: old.get("seen.plan")?,
        mode: old.get("seen.mode")?,
        mode_before_plan: old.get("seen.mode_before_plan")?,
        mode_since: old.get("mode_since")?,
        prompts_taken: old.get("seen.prompts_taken")?,
        submit_keys: old.get("seen.keys.submit")?,
        newline_keys: old.get("seen.keys.newline")?,
        output_burst: old.get("activity")?,
        hints: Default::default(),
        statuses_on_screen: old.get("on_screen")?,
        outcomes_on_screen: old.get("outcomes_on_screen")?,
        submission: old.get("submission")?,
        reports: old.get("reports")?,
        facts: old.get("facts")?,
        turns: TurnsHandover {
            begun: old.get("turns.turns.begun")?,
            ended: old.get("turns.turns.ended")?,
            prompt_may_be_blocked: old.get("turns.turns.unproven")?,
            last: old.get("turns.turns.last")?,
            running: old.get("turns.running")?,
            status: old.get("turns.status")?,
            has_witness: old.get("turns.has_witness")?,
            awaits_hook: old.get("turns.awaits_hook")?,
            gave_up: old.get("turns.gave_up")?,
        },
        ended_turns: old.get("ended")?,
    })
}

fn agent_files(old: Old) -> Result<AgentFilesHandover> {
    let values = old.get("values")?;
    let Some(old) = old.at("followers")?.optional() else {
        return Ok(AgentFilesHandover {
            values,
            launched: std::time::SystemTime::UNIX_EPOCH,
            files: Vec::new(),
            keys: KeyFilesHandover::default(),
        });
    };
    Ok(AgentFilesHandover {
        values,
        launched: old.get("launched")?,
        files: old.at("files")?.map_items(|file| file.get("1"))?,
        keys: KeyFilesHandover {
            process: old.get("keys.whereabouts")?,
            arguments: old.get("keys.start.arguments")?,
            variables: old.get("keys.start.variables")?,
            versions: old.get("keys.read")?,
            edited_inside: old.get("keys.edited_inside")?,
        },
    })
}

fn gate(old: Old) -> Result<GateHandover> {
    let last_key = old.at("typing.ledger.last")?;
    let hint_before_recall: Option<String> = last_key.get("Recall.hint")?;
    Ok(GateHandover {
        cues: old.get("queue.cues")?,
        pauses: old.get("queue.pauses")?,
        newest_at_pause: old.get("queue.newest_at_pause")?,
        limit: old.get("queue.waits.limit")?,
        current_wait: old.get("queue.waits.current")?,
        checks: old.get("queue.waits.checks")?,
        record: Record::default(),
        retryable: old.get("retryable")?,
        sent: old.at("sent")?.optional().map(sent).transpose()?,
        command_turn: None,
        stop_key: old.get("stop_key")?,
        held: old.get("hold.parked")?,
        draft: DraftHandover {
            before_caret: old.get("typing.ledger.line.before_caret")?,
            after_caret: old.get("typing.ledger.line.after_caret")?,
            last_key: match hint_before_recall {
                Some(_) => LastKey::Understood,
                None => last_key.read()?,
            },
            is_incomplete: hint_before_recall.is_some(),
            hint_before: hint_before_recall,
            fetch_since: old.get("typing.fetch")?,
            last_typed: old.get("typing.last")?,
        },
    })
}

fn sent(old: Old) -> Result<SentHandover> {
    Ok(SentHandover {
        cue: old.get("cue")?,
        stage: old.get("stage")?,
        picker: old.get("picker")?,
        untouched: old.get("untouched")?,
        before: BeforeEnter {
            turns_begun: old.get("entered.before.turns.begun")?,
            prompts_taken: old.get("entered.before.prompts_taken")?,
            rejections: old.get("entered.before.rejections")?,
        },
        forced: old.get("entered.forced")?,
        blind: old.get("entered.blind")?,
    })
}

/// 0.2.0 kept no record of failures. It is made from what that release did keep, so that failed work
/// does not pass for done after the reload.
fn record(old_gate: Old, spec: &Spec, run: &RunHandover, gate: &GateHandover) -> Result<Record> {
    let mut setbacks = Vec::new();
    let mut add = |cause: Cause, detail: String| {
        let has_later_turn = run.agent.turns.running.is_some();
        setbacks.push(Setback {
            cause,
            detail,
            has_later_turn,
        });
    };
    let counts = |turn: &&EndedTurn| turn.prompted || turn.outcome != Outcome::Completed;
    let mut newest_first = run
        .agent
        .turns
        .last
        .iter()
        .chain(run.agent.ended_turns.iter().rev());
    let last_outcome = newest_first.find(counts).map(|turn| turn.outcome);
    if let Some(outcome) = last_outcome.filter(|it| *it != Outcome::Completed) {
        add(
            Cause::Turn(outcome),
            format!("the last turn did not complete ({outcome})"),
        );
    }
    if let Some(failed) = old_gate.get::<Option<FailedCheck>>("queue.waits.failed")? {
        let detail = format!("the check {}", failed.verdict);
        add(Cause::Check(check_failure(failed, &gate.cues)), detail);
    }
    for pause in &gate.pauses {
        match (pause.reason, pause.cue) {
            (PauseReason::Person, _) => add(Cause::Pause, "you paused the queue".into()),
            (PauseReason::Failed | PauseReason::Unconfirmed, Some(cue)) => {
                add(Cause::Cue(cue), pause.detail.clone())
            }
            _ => {}
        }
    }
    match run.process {
        ProcessHandover::Running(_)
        | ProcessHandover::NotStarted
        | ProcessHandover::Exited { code: 0, .. } => {}
        _ if spec.setup.is_some() => add(Cause::Setup, "the worktree's setup failed".into()),
        ProcessHandover::Exited { code, .. } => {
            add(Cause::Exit, format!("the program exited with {code}"))
        }
    }
    Ok(Record {
        setbacks,
        last_outcome,
        missed_cue: None,
        revision: 0,
    })
}

/// 0.2.0 kept only the start of a failed check's command, in its verdict.
fn check_failure(failed: FailedCheck, cues: &[Cue]) -> CheckFailure {
    let waits = cues
        .iter()
        .filter(|cue| cue.id == failed.cue)
        .flat_map(|cue| &cue.waits);
    let queued = waits.filter_map(|wait| match wait {
        Await::Check(check) => Some(check),
        _ => None,
    });
    let is_it = |check: &&ShellCheck| failed.verdict.starts_with(&check.label());
    let (command, stage) = match queued.into_iter().find(is_it) {
        Some(check) => (check.command.clone(), CheckStage::Holding),
        None => (
            failed
                .verdict
                .split('`')
                .nth(1)
                .unwrap_or_default()
                .to_owned(),
            CheckStage::Condition,
        ),
    };
    CheckFailure {
        command,
        result: Arc::new(failed),
        runs: 1,
        stage,
    }
}

fn scripts(old: Old) -> Result<Vec<ScriptHandover>> {
    let blocked: Option<BTreeMap<ClientId, (PaneId, Vec<PaneId>)>> = old.get("blocked")?;
    let mut blocked = blocked.unwrap_or_default();
    old.at("waiters")?.map_entries(|client: ClientId, waiter| {
        Ok(ScriptHandover {
            client,
            waits_for: script_wait(waiter)?,
            blocks: blocked.remove(&client),
        })
    })
}

fn script_wait(old: Old) -> Result<ScriptWait> {
    Ok(if let Ok(changes_state) = old.get("Answer.changes") {
        ScriptWait::Answer { changes_state }
    } else if let Ok(pane) = old.at("Events") {
        ScriptWait::Events {
            pane: pane.read()?,
            with_states: false,
        }
    } else if let Ok(old) = old.at("Status") {
        let mut statuses: Vec<Status> = old.get("wanted")?;
        // This was the default of `--for`. A plain `wait` must not end well on failed work.
        if statuses == [Status::Done] {
            statuses.clear();
        }
        ScriptWait::Pane {
            pane: old.get("pane")?,
            statuses,
            is_patient: old.get("is_patient")?,
            with_states: false,
        }
    } else if let Ok(old) = old.at("Sender") {
        ScriptWait::Receipts(sender(old)?)
    } else {
        bail!("a script waits for something unknown")
    })
}

fn sender(old: Old) -> Result<SenderHandover> {
    let cues = old
        .at("cues")?
        .map_entries(|(pane, cue): (PaneId, CueId), it| Ok((pane, cue, it.get("told")?)))?;
    Ok(SenderHandover {
        until: old.get("until")?,
        wants_reply: old.get("wants_reply")?,
        asking: old.get("stage.Asking")?,
        unplaced: old.get("unplaced")?,
        fault: old.get("fault")?,
        first_cues: cues.iter().map(|(pane, cue, _)| (*pane, *cue)).collect(),
        cues,
        withdrawn: old.get("withdrawn")?,
        troubled: old.get("troubled")?,
    })
}

fn attaching(client: ClientId, old: Old) -> Result<AttachingHandover> {
    Ok(AttachingHandover {
        client,
        caller: old.get("caller")?,
        size: old.get("size")?,
        terminal: old.get("terminal")?,
        show: old.get("show")?,
        sole_pane: None,
    })
}

fn window(old: Old) -> Result<WindowHandover> {
    Ok(WindowHandover {
        client: old.get("client")?,
        caller: old.get("caller")?,
        size: old.get("size")?,
        terminal: old.get("terminal")?,
        outer: Blob::new(old.at("outer")?.0)?,
        ui: UiHandover {
            last_request: old.get("outlook.last_request")?,
            had_menu: old.get("outlook.had_menu")?,
            arrangement: old.get("outlook.arrangement")?,
            sole_pane: None,
            sidebar: old.get("outlook.sidebar")?,
            marked: old.get("outlook.marked")?,
            views: Blob::new(old.at("outlook.views")?.0)?,
        },
        last_typed: old.get("active")?,
        last_attended: old.get("attended")?,
        has_focus: old.get("has_focus")?,
    })
}

fn host(old: Old) -> Result<HostHandover> {
    let pending = old.at("pending")?.map_entries(|number: u64, old| {
        let pending = PendingCommand {
            command: old.get("command")?,
            room: old.get("room")?,
            from_window: false,
            purpose: old.get("then")?,
            since: old.get("since")?,
            is_written: old.get("is_written")?,
            is_withdrawn: old.get("is_withdrawn")?,
        };
        Ok((number, pending))
    })?;
    let order: Vec<PaneId> = old.get("mirror.order")?;
    let mut panes = old
        .at("mirror.panes")?
        .map_entries(|_: PaneId, it| it.read::<PaneDetails>())?;
    panes.sort_by_key(|pane| order.iter().position(|id| *id == pane.id));
    Ok(HostHandover {
        name: old.get("mirror.host")?,
        is_known: old.get("is_known")?,
        session: old.get("session")?,
        incarnation: old.get("incarnation")?,
        identity: old.get("identity")?,
        version: old.get("version")?,
        session_start: old.get("origin")?,
        heard: old.get("heard")?,
        last_command: old.get("last_command")?,
        pending: pending.into_iter().collect(),
        connecting: old.get("connecting")?,
        panes,
        restorable_panes: old.get("mirror.earlier_panes")?,
    })
}

fn session(old: Old, core: &CoreHandover) -> Result<PeerSessionHandover> {
    // 0.2.0 did not note which session had queued a cue, so every open cue counts as its own.
    let open_cues = core.panes.iter().flat_map(|pane| {
        let sent = pane.gate.sent.iter().map(|sent| &sent.cue);
        pane.gate.cues.iter().chain(sent)
    });
    Ok(PeerSessionHandover {
        id: old.get("id")?,
        incarnation: old.get("incarnation")?,
        owner: old.get("owner")?,
        link: old.get("link")?,
        caller: old.get("caller")?,
        began: old.get("began")?,
        last_heard: old.get("last_word")?,
        last_command: old.get("last_command")?,
        serial: old.get("serial")?,
        unacknowledged: old.get("unheard")?,
        own_cues: open_cues
            .map(|cue| (cue.id, cue.command.unwrap_or(cue.id)))
            .collect(),
        views: old.get("views")?,
        withheld_at: old.get("withheld_at")?,
    })
}
