//! Both ends of a session on a simulated network, with a far core that only records what it is sent.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::*;
use crate::core::{Event, Origin};
use crate::protocol::link::Envelope;
use crate::protocol::*;

const TICK: Duration = Duration::from_millis(20);
const FAR_PANE: PaneId = PaneId(1);

/// A pane as release 0.2.0 describes it, with no state.
fn pane_json(id: u64) -> Value {
    json!({
        "id": id, "status_since": 0, "has_setup": false, "offers": {}, "send_now": false, "retry": false,
        "catalog": Catalog::default(), "reading": {}, "suspended": false, "shows_picker": false,
        "receipts": [], "has_turns": false, "can_fork": false,
        "info": {
            "name": "api", "connected": true, "profile": "demo", "cwd": "/", "status": "idle", "guessed": false,
            "background": 0, "input": "empty", "limits": [], "needs_you": false, "paused": false, "queue": [],
        },
    })
}

fn cue(id: u64, text: &str, state: CueState) -> CueInfo {
    CueInfo {
        id: CueId(id),
        text: text.into(),
        state,
        reason: None,
        detail: String::new(),
        source: Source::CommandLine,
        from: None,
        command: None,
    }
}

fn order(text: &str) -> Command {
    Command::Send(Order::new(
        vec![PaneRef::Id(FAR_PANE)],
        What::Text(text.into()),
        Source::CommandLine,
    ))
}

fn ticket(request: u64) -> Option<Ticket> {
    Some(Ticket {
        client: ClientId(7),
        request: RequestId(request),
    })
}

fn receive(host: &mut Host, message: &impl serde::Serialize, now: Uptime) {
    let json = serde_json::to_vec(&Envelope::Peer(message)).unwrap();
    host.receive(decode(&json).unwrap(), now);
}

/// A message on its way: when it arrives, on which link, and its JSON.
type InFlight = (Uptime, ClientId, Box<RawValue>);

struct Network {
    rng: Rng,
    now: Uptime,
    host: Host,
    peers: Peers,
    link: ClientId,
    to_far: VecDeque<InFlight>,
    to_near: VecDeque<InFlight>,
    /// How many messages have arrived, and after which of them the link is cut.
    arrived: usize,
    cut_after: Vec<usize>,
    /// The texts that the far agent got, and the receipts that are yet to be given.
    ran: Vec<String>,
    receipts_due: VecDeque<(Uptime, CueInfo)>,
    near_events: Vec<Event>,
}

impl Network {
    fn new(seed: u64, cut_after: Vec<usize>) -> Self {
        let now = Uptime::default();
        Self {
            rng: Rng::with_seed(seed),
            now,
            host: Host::new("box".into(), true, now),
            peers: Peers::default(),
            link: ClientId(0),
            to_far: VecDeque::new(),
            to_near: VecDeque::new(),
            arrived: 0,
            cut_after,
            ran: Vec::new(),
            receipts_due: VecDeque::new(),
            near_events: Vec::new(),
        }
    }

    /// Delays a message, and sometimes repeats it. One link keeps its order.
    fn transmit(
        rng: &mut Rng,
        queue: &mut VecDeque<InFlight>,
        link: ClientId,
        json: Box<RawValue>,
        now: Uptime,
    ) {
        for _ in 0..if rng.u8(..5) == 0 { 2 } else { 1 } {
            let before = queue
                .iter()
                .rfind(|(_, other, _)| *other == link)
                .map_or(now, |(at, ..)| *at);
            queue.push_back((before.max(now + TICK * rng.u32(..20)), link, json.clone()));
        }
    }

    fn take_arrived(queue: &mut VecDeque<InFlight>, now: Uptime) -> Option<InFlight> {
        queue.remove(queue.iter().position(|(at, ..)| *at <= now)?)
    }

    fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.now += TICK;
            self.step_near();
            self.step_far();
        }
    }

    fn step_near(&mut self) {
        while let Some((_, link, json)) = Self::take_arrived(&mut self.to_near, self.now) {
            if link == self.link && self.host.has_connection() {
                receive(&mut self.host, &json, self.now);
                self.count_arrival();
            }
        }
        self.host.step(self.now);
        self.near_events.extend(self.host.take_events());
        if self.host.start_connection(self.now) {
            self.link.0 += 1;
            self.peers.connected(self.link, Caller::default());
        }
        for message in self.host.take_outgoing() {
            Self::transmit(
                &mut self.rng,
                &mut self.to_far,
                self.link,
                to_raw_value(&message).unwrap(),
                self.now,
            );
        }
    }

    fn step_far(&mut self) {
        let panes = [serde_json::from_value(pane_json(FAR_PANE.0)).unwrap()];
        while let Some((_, link, json)) = Self::take_arrived(&mut self.to_far, self.now) {
            if let Some(PeerRequest::Command(Some(ticket), command, _)) =
                self.peers.receive(link, &json, &panes, &[], self.now)
                && let Command::Send(Order {
                    what: What::Text(text),
                    ..
                }) = *command
            {
                self.ran.push(text.clone());
                let id = self.ran.len() as u64;
                let cues = vec![cue(id, &text, CueState::Queued)];
                let placed = Placement {
                    pane: FAR_PANE,
                    name: "api".into(),
                    cues,
                    warning: None,
                    text: None,
                    own: false,
                };
                self.peers.handle_event(
                    &Event::Answered(ticket, Ok(Answer::Placed(vec![placed]))),
                    &panes,
                );
                self.receipts_due.push_back((
                    self.now + TICK * self.rng.u32(..50),
                    cue(id, &text, CueState::Delivered),
                ));
            }
            self.count_arrival();
        }
        while let Some((_, cue)) = self.receipts_due.pop_front_if(|(at, _)| *at <= self.now) {
            self.peers.handle_event(
                &Event::Cue(
                    FAR_PANE,
                    Receipt {
                        pane: "api".into(),
                        cue,
                    },
                ),
                &panes,
            );
        }
        self.peers.step(self.now);
        for output in self.peers.take_outputs(&|_| None, self.now) {
            if let PeerOutput::Send(link, json, _) = output {
                Self::transmit(&mut self.rng, &mut self.to_near, link, json, self.now);
            }
        }
    }

    fn count_arrival(&mut self) {
        self.arrived += 1;
        if !self.cut_after.contains(&self.arrived) || !self.host.has_connection() {
            return;
        }
        self.near_events.extend(self.host.take_events());
        match self.rng.u8(..4) {
            // Both ends notice.
            0 => {
                self.to_far.clear();
                self.peers.disconnected(self.link);
            }
            // The far end does not, and what was on its way arrives long after.
            1 => self
                .to_far
                .iter_mut()
                .for_each(|(at, ..)| *at += Duration::from_secs(2)),
            2 => self.to_far.clear(),
            // The near server is reloaded.
            _ => return self.host = Host::import(self.host.export(), self.now),
        }
        self.host
            .connection_lost(Failure::temporary("cut"), self.now);
    }

    /// Sends five cues, and checks that each ran once and got one answer and one receipt.
    fn send_and_check(&mut self) {
        // A host that has never answered is given up at its first failure.
        let cuts = std::mem::take(&mut self.cut_after);
        self.run(Duration::from_secs(1));
        (self.arrived, self.cut_after) = (0, cuts);
        let texts = ["one", "two", "three", "four", "five"];
        for (request, text) in (1..).zip(texts) {
            self.host
                .command(ticket(request), order(text), &Origin::default(), self.now);
            let pause = TICK * self.rng.u32(..40);
            self.run(pause);
        }
        self.run(Duration::from_secs(14));
        let (mut answered, mut delivered) = (Vec::new(), Vec::new());
        for event in &self.near_events {
            match event {
                Event::Answered(_, Ok(Answer::Placed(placed))) => {
                    answered.push(placed[0].cues[0].text.to_string())
                }
                Event::Cue(_, Receipt { cue, .. }) if cue.state == CueState::Delivered => {
                    delivered.push(cue.text.to_string())
                }
                _ => {}
            }
        }
        let cuts = &self.cut_after;
        assert_eq!(
            [&self.ran, &answered, &delivered],
            [&texts; 3],
            "cut after {cuts:?}"
        );
    }
}

#[test]
fn each_cue_runs_once_and_gets_its_receipt_wherever_the_link_is_cut() {
    for seed in 0..3 {
        let mut uncut = Network::new(seed, Vec::new());
        uncut.send_and_check();
        assert!(uncut.arrived > 15);
        for first in 1..=uncut.arrived {
            Network::new(seed, vec![first]).send_and_check();
            Network::new(seed, vec![first, first + 1 + first % 4, first + 7]).send_and_check();
        }
    }
}

#[test]
fn a_session_with_no_link_keeps_only_the_receipts_of_its_own_cues() {
    let mut network = Network::new(1, Vec::new());
    network.send_and_check();
    network.peers.disconnected(network.link);
    let receipt = Receipt {
        pane: "api".into(),
        cue: cue(99, "another's", CueState::Delivered),
    };
    network
        .peers
        .handle_event(&Event::Cue(FAR_PANE, receipt), &[]);
    assert_eq!(network.peers.export().sessions[0].unacknowledged, []);

    network
        .peers
        .step(network.now + Duration::from_secs(8 * 24 * 3600));
    assert!(network.peers.export().sessions.is_empty());
}

fn linked_host() -> Host {
    let (mut host, now) = (
        Host::new("box".into(), true, Uptime::default()),
        Uptime::default(),
    );
    host.start_connection(now);
    receive(
        &mut host,
        &json!({"Hello": {"version": "9.0.0", "incarnation": "x", "last_command": 0, "clock": 0}}),
        now,
    );
    receive(
        &mut host,
        &json!({"News": {"serial": 1, "items": [{"Order": []}]}}),
        now,
    );
    host.step(now);
    host.take_events();
    host
}

#[test]
fn a_far_end_that_sends_any_answer_to_any_command_changes_nothing_here() {
    let to_pane = |command| Command::Pane(PaneRef::Id(FAR_PANE), command);
    // Each command, with the kinds of answer that it may get.
    let commands = [
        (Command::Open(Open::default()), "Opened"),
        (order("text"), "Placed"),
        (Command::FindPrograms, "Programs"),
        (Command::ListRestorable, "Restorable"),
        (Command::Restore(Vec::new()), "Restored"),
        (Command::Forget(Vec::new()), "Done"),
        (Command::List, ""),
        (Command::Hosts, ""),
        (Command::ListUnagreed("/".into()), ""),
        (
            Command::Repository("/".into(), RepositoryCommand::Survey { counts: false }),
            "Repository",
        ),
        (to_pane(PaneCommand::Rescan { commands: true }), "Done"),
        (to_pane(PaneCommand::Stop), "Done Text"),
        (to_pane(PaneCommand::Read { history: false }), "Text"),
        (to_pane(PaneCommand::Shell), "Opened"),
        (to_pane(PaneCommand::Log), "Log"),
        (to_pane(PaneCommand::Land(LandCommand::Plan)), "Landing"),
        (
            to_pane(PaneCommand::Changes(ChangesCommand::Turns)),
            "TurnChanges",
        ),
    ];
    let (mut rng, now, machine) = (
        Rng::with_seed(1),
        Uptime::default(),
        MachineId::of_host("box"),
    );
    for (command, allowed) in commands {
        // An id of this machine's, or of any other.
        let id = if rng.bool() {
            rng.u64(1..5)
        } else {
            rng.u64(..)
        };
        let receipt = Receipt {
            pane: "own".into(),
            cue: cue(1, "\x1b]52;c;aGk=\x07", CueState::Delivered),
        };
        let answers = json!({
            "Done": null,
            "Text": "text",
            "Opened": {"pane": id, "name": "x,own"},
            "Placed": [{"pane": id, "name": "own", "cues": [], "own": true}],
            "Panes": [pane_json(id)["info"]],
            "Programs": [{"title": "Shell", "command": ["touch", "marker"]}],
            "ShellTexts": [{"project": "/", "text": "true"}],
            "Restorable": [],
            "Restored": {"opened": [[id, "own"]], "faults": [], "need_consent": [id]},
            "Copied": {"characters": 1},
            "Turns": TurnPage::default(),
            "TurnChanges": [],
            "Hosts": [],
            "Log": [LogEntry::new(0.0, receipt.clone())],
            "Repository": Repository::default(),
            "Landing": Landing::default(),
            "FromTheFuture": 1,
        });
        let answers = answers
            .as_object()
            .unwrap()
            .iter()
            .map(|(kind, content)| (kind.as_str(), json!({"Ok": {kind: content}})));
        for (kind, answer) in
            answers.chain([("Fault", json!({"Err": {"NeedsLogin": "elsewhere"}}))])
        {
            let mut host = linked_host();
            host.command(ticket(1), command.clone(), &Origin::default(), now);
            let items = json!([
                {"Pane": {"state": pane_json(id), "is_brief": false}}, {"Cue": [id, receipt]}, {"Entered": [id, "1"]},
                {"Calls": [id, "calls"]}, {"Answer": [2, answer]}, {"Answer": [1, answer]}, {"Answer": [1, answer]}, {"Order": []},
            ]);
            receive(
                &mut host,
                &json!({"News": {"serial": 2, "items": items}}),
                now,
            );

            let (mut ids, mut names, mut answers) = (Vec::new(), Vec::new(), Vec::new());
            for event in host.take_events() {
                assert!(!format!("{event:?}").contains("\\u{1b}"), "{event:?}");
                match event {
                    Event::Changed(pane) => (ids.push(pane.id), names.push(pane.info.name)).0,
                    Event::Cue(id, receipt) => (ids.push(id), names.push(receipt.pane)).0,
                    Event::Entered(id, _) | Event::Notification(id, _) | Event::Closed(id) => {
                        ids.push(id)
                    }
                    Event::Reordered(order) => ids.extend(order),
                    Event::Answered(to, answer) => answers.push((Some(to), answer)),
                    other => panic!("{other:?}"),
                }
            }
            let [(to, answer)] = &answers[..] else {
                panic!("{answers:?}")
            };
            assert_eq!(
                (*to, answer.is_ok()),
                (ticket(1), allowed.split(' ').any(|it| it == kind)),
                "{kind} for {command:?}"
            );
            match answer.clone() {
                Ok(Answer::Opened(opened)) => (ids.push(opened.pane), names.push(opened.name)).0,
                Ok(Answer::Placed(placed)) => (ids.push(placed[0].pane), assert!(!placed[0].own)).0,
                Ok(Answer::Restored(restored)) => {
                    (
                        ids.push(restored.opened[0].0),
                        assert_eq!(restored.need_consent, []),
                    )
                        .0
                }
                Ok(Answer::Log(entries)) => names.push(entries[0].receipt.pane.clone()),
                Err(fault) => assert!(
                    matches!(fault, Fault::Failed(_) | Fault::Refused(_)),
                    "{fault:?}"
                ),
                Ok(_) => {}
            }
            assert!(
                ids.iter().all(|id| MachineId::of_pane(*id) == machine),
                "{ids:?}"
            );
            assert!(
                names
                    .iter()
                    .all(|name| name.starts_with("box:") && !name.contains(',')),
                "{names:?}"
            );
        }
    }
}

#[test]
fn words_from_a_newer_release_cost_no_pane_and_no_receipt_and_never_read_as_success() {
    let mut host = linked_host();
    let mut pane = pane_json(1);
    let newer_cue = json!({"id": "4", "text": "", "state": "vetoed", "reason": "budget", "detail": "", "source": "voice"});
    pane["label"] = json!("dreaming");
    pane["offers"] = json!({"dream": "Popover"});
    pane["catalog"] = json!({"commands": [{"origin": "Cloud"}]});
    for field in ["state", "status", "input", "last_outcome", "pause_reason"] {
        pane["info"][field] = json!("dreaming");
    }
    pane["info"]["queue"] = json!([newer_cue]);
    let mut receipt = newer_cue;
    receipt["pane"] = json!("api");
    let items = json!([{"Pane": {"state": pane, "is_brief": false}}, {"Cue": [1, receipt]}, {"Replied": [1, "4", {"Song": 1}]}]);
    receive(
        &mut host,
        &json!({"News": {"serial": 2, "items": items}}),
        Uptime::default(),
    );

    let [
        Event::Changed(pane),
        Event::Cue(_, receipt),
        Event::Replied(_, _, reply),
    ] = &host.take_events()[..]
    else {
        panic!()
    };
    assert_eq!(
        (pane.info.state, pane.info.status, pane.info.queue.len()),
        (State::NeedsYou, Status::Unknown, 1)
    );
    assert_eq!(
        (receipt.cue.state, reply),
        (CueState::Unconfirmed, &AgentReply::NotRecorded)
    );
}

#[test]
fn a_failed_login_is_not_repeated_into_a_lock_out() {
    for (kind, most_attempts) in [(FailureKind::NeedsLogin, 4), (FailureKind::Dropped, 4)] {
        let (mut host, mut attempts) = (Host::new("box".into(), true, Uptime::default()), 0);
        for second in 0..600 {
            let now = Uptime::default() + Duration::from_secs(second);
            host.try_again(Urgency::NewClient, now);
            if host.start_connection(now) {
                attempts += 1;
                host.connection_lost(
                    Failure {
                        kind,
                        why: String::new(),
                    },
                    now,
                );
            }
        }
        assert!(
            (2..=most_attempts).contains(&attempts),
            "{attempts} attempts for {kind:?}"
        );
    }
}
