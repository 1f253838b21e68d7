//! The core on a terminal that runs no program, and a clock that only the test moves.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Pid;

use super::*;
use crate::protocol::{
    Answer, ClientId, CueState, Open, Order, PaneCommand, RequestId, Restored, Source, Uptime, What,
};
use crate::system::OffLoop;
use crate::system::channel::Received;
use crate::system::launch::{Launch, Launched};
use crate::system::pty::Pty;

/// Draws the demo agent's box, and reports as it does.
#[derive(Default)]
struct Agent {
    output: VecDeque<u8>,
    submitted: Vec<String>,
    draft: String,
    panics: bool,
    /// Whether it is stopped, and whether it was when last reaped.
    has_stopped: bool,
    was_stopped: bool,
}

impl Agent {
    fn say(&mut self, state: &str) {
        let rule = "─".repeat(30);
        let draft = &self.draft;
        let frame = format!(
            "\x1b]7501;state={state}\x07\x1b[?2004h\x1b[2J\x1b[H{rule}\r\n\r\n{rule}\x1b[2H> {draft}"
        );
        self.output.extend(frame.bytes());
    }
}

struct FakePty(Arc<Mutex<Agent>>);

impl FakePty {
    fn agent(&self) -> std::sync::MutexGuard<'_, Agent> {
        self.0
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Pty for FakePty {
    fn pid(&self) -> Pid {
        Pid::from_raw(i32::MAX).unwrap()
    }
    fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        None
    }
    fn read(&mut self, buffer: &mut [u8]) -> Received {
        assert!(!self.agent().panics, "the test asked for this panic");
        match std::io::Read::read(&mut self.agent().output, buffer).unwrap() {
            0 => Received::Nothing,
            count => Received::Bytes(count),
        }
    }
    fn write(&mut self, bytes: &[u8]) {
        let mut agent = self.agent();
        if bytes == b"\r" {
            let prompt = std::mem::take(&mut agent.draft);
            agent.submitted.push(prompt);
            return agent.say("working");
        }
        let text = String::from_utf8_lossy(bytes);
        agent.draft += text
            .trim_start_matches("\x1b[200~")
            .trim_end_matches("\x1b[201~");
        agent.say("idle");
    }
    fn flush(&mut self) {}
    fn backlog(&self) -> usize {
        0
    }
    fn has_unread(&self) -> bool {
        false
    }
    fn is_being_read(&self, _: bool) -> bool {
        false
    }
    fn resize(&mut self, _: Size) {}
    fn foreground(&self) -> Option<Pid> {
        Some(self.pid())
    }
    fn is_computing(&self, _: Pid) -> bool {
        false
    }
    fn is_stopped(&self) -> bool {
        self.agent().was_stopped
    }
    fn wake(&mut self) {}
    fn reap(&mut self) -> Option<i32> {
        let mut agent = self.agent();
        agent.was_stopped = agent.has_stopped;
        None
    }
}

#[derive(Default)]
struct FakeLauncher(Mutex<BTreeMap<String, Arc<Mutex<Agent>>>>);

impl Launcher for FakeLauncher {
    fn launch(
        &self,
        _: &OffLoop,
        Launch {
            spec,
            settings,
            size,
            ..
        }: Launch,
    ) -> anyhow::Result<Launched> {
        assert_ne!(spec.name, "panics", "the test asked for this panic");
        anyhow::ensure!(spec.name != "broken", "it does not start");
        let pty = FakePty(Arc::default());
        pty.agent().say("idle");
        self.0
            .lock()
            .unwrap()
            .insert(spec.name.clone(), Arc::clone(&pty.0));
        let (profile, token) = (
            settings.profiles.find_by_name("demo").ok(),
            spec.name.clone(),
        );
        Ok(Launched {
            spec,
            pty: Box::new(pty),
            size,
            profile,
            values: None,
            notes: Vec::new(),
            token,
        })
    }
}

struct Bench {
    core: Core,
    launcher: Arc<FakeLauncher>,
    now: Uptime,
    events: Vec<Event>,
    requests: u64,
    /// While these are false, jobs and reservations pile up.
    runs_jobs: bool,
    stores: bool,
    jobs: Vec<Job>,
    reserved: Vec<(PaneId, CueId)>,
}

impl Bench {
    fn new(earlier: Vec<SavedPane>, names: &[&str]) -> Self {
        let nowhere = PathBuf::from("/nonexistent");
        let (launcher, now) = (Arc::new(FakeLauncher::default()), Uptime::default());
        let setup = CoreSetup {
            settings: Arc::new(Settings::load(&OffLoop::without_loop(), &nowhere)),
            paths: Paths {
                config: nowhere.clone(),
                state: nowhere.clone(),
                run: nowhere.clone(),
                lock: nowhere.clone(),
            },
            cuebar_executable: nowhere,
            launcher: launcher.clone(),
            palette: Palette::default(),
            restorable_panes: earlier,
            unfinished_work: Default::default(),
            last_ids: LastIds {
                pane: 100,
                cue: 100,
            },
        };
        let mut bench = Self {
            core: Core::new(setup, now),
            launcher,
            now,
            events: Vec::new(),
            requests: 0,
            runs_jobs: true,
            stores: true,
            jobs: Vec::new(),
            reserved: Vec::new(),
        };
        for name in names {
            bench.ask(open(name)).unwrap();
        }
        bench.run(1000);
        bench
    }

    fn run(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds / 10 {
            self.now += Duration::from_millis(10);
            self.core.set_time(self.now, jiff::Timestamp::UNIX_EPOCH);
            for pane in self.core.state.pane_ids() {
                self.core.read_pane_output(pane, &mut [0; 4096]);
            }
            self.core.step_due_panes();
            self.jobs.extend(self.core.take_jobs());
            for job in self.jobs.extract_if(.., |_| self.runs_jobs) {
                let result =
                    catch_unwind(AssertUnwindSafe(|| (job.work)(&OffLoop::without_loop())));
                self.core
                    .finish_job(job.waiting_future, result.unwrap_or(Err(Fault::Bug)));
            }
            for (pane, cue) in self.reserved.extract_if(.., |_| self.stores) {
                self.core.confirm_cue_saved(pane, cue);
            }
            for event in self.core.take_events() {
                if let Event::Reserved(pane, cue) = event {
                    self.reserved.push((pane, cue));
                }
                self.events.push(event);
            }
        }
    }

    fn give(&mut self, command: Command) -> RequestId {
        self.requests += 1;
        let ticket = Ticket {
            client: ClientId(1),
            request: RequestId(self.requests),
        };
        self.core
            .start_command(Some(ticket), command, Origin::default());
        ticket.request
    }

    fn answer_to(&self, request: RequestId) -> Option<Result<Answer, Fault>> {
        self.events.iter().find_map(|event| match event {
            Event::Answered(ticket, answer) if ticket.request == request => Some(answer.clone()),
            _ => None,
        })
    }

    fn ask(&mut self, command: Command) -> Result<Answer, Fault> {
        let request = self.give(command);
        self.run(200);
        self.answer_to(request).expect("an answer")
    }

    fn agent<T>(&self, name: &str, work: impl FnOnce(&mut Agent) -> T) -> T {
        work(&mut FakePty(Arc::clone(&self.launcher.0.lock().unwrap()[name])).agent())
    }

    fn submitted(&self, name: &str) -> Vec<String> {
        self.agent(name, |agent| agent.submitted.clone())
    }

    fn receipts(&self) -> Vec<(String, CueState)> {
        let receipt = |event: &Event| match event {
            Event::Cue(_, receipt) if receipt.cue.state.is_final() => {
                Some((receipt.cue.text.to_string(), receipt.cue.state))
            }
            _ => None,
        };
        self.events.iter().filter_map(receipt).collect()
    }

    fn saved(&self) -> SavedPane {
        let save = |event: &Event| match event {
            Event::Save(_, saved) => saved.as_deref().cloned(),
            _ => None,
        };
        self.events.iter().rev().find_map(save).unwrap()
    }
}

fn open(name: &str) -> Command {
    Command::Open(Open {
        command: vec!["demo-agent".into()],
        cwd: "/nonexistent".into(),
        name: Some(name.into()),
        ..Open::default()
    })
}

fn send(pane: &str, what: What) -> Command {
    Command::Send(Order::new(
        vec![PaneRef::Name(pane.into())],
        what,
        Source::Click,
    ))
}

fn text(pane: &str, text: &str) -> Command {
    send(pane, What::Text(text.into()))
}

#[test]
fn a_cue_is_written_only_once_it_is_stored_as_one_that_may_have_run() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    bench.stores = false;
    bench.ask(text("api", "hello")).unwrap();
    bench.run(5000);
    assert_eq!(bench.agent("api", |agent| agent.draft.clone()), "");
    assert!(bench.saved().in_flight.is_some() && bench.submitted("api").is_empty());
    bench.stores = true;
    bench.run(500);
    assert_eq!(bench.submitted("api"), ["hello"]);
    assert_eq!(bench.receipts(), [("hello".into(), CueState::Delivered)]);
    assert_eq!(bench.saved().in_flight, None);
}

#[test]
fn an_agent_that_continues_with_no_signal_as_on_macos_gets_its_cue() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    bench.agent("api", |agent| agent.has_stopped = true);
    bench.core.reap_exited_programs();
    bench.ask(text("api", "hello")).unwrap();
    bench.run(3000);
    assert!(bench.submitted("api").is_empty());
    bench.agent("api", |agent| agent.has_stopped = false);
    bench.run(3000);
    assert_eq!(bench.submitted("api"), ["hello"]);
}

#[test]
fn a_job_that_never_ends_holds_up_only_its_own_command() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    bench.runs_jobs = false;
    let slow = bench.give(open("web"));
    bench.ask(text("api", "meanwhile")).unwrap();
    assert_eq!(bench.submitted("api"), ["meanwhile"]);
    assert_eq!(bench.answer_to(slow), None);
    bench.runs_jobs = true;
    bench.run(100);
    assert!(matches!(bench.answer_to(slow), Some(Ok(Answer::Opened(_)))));
}

#[test]
fn two_panes_that_open_at_once_cannot_take_one_name() {
    let mut bench = Bench::new(Vec::new(), &[]);
    let requests = [bench.give(open("api")), bench.give(open("api"))];
    bench.run(200);
    assert!(matches!(
        requests.map(|request| bench.answer_to(request)),
        [Some(Ok(_)), Some(Err(Fault::Refused(_)))]
    ));
}

#[test]
fn a_panic_in_a_pane_or_a_job_costs_no_other_pane() {
    let mut bench = Bench::new(Vec::new(), &["api", "web"]);
    bench.agent("web", |agent| agent.say("working"));
    bench.run(100);
    bench.ask(text("web", "lost")).unwrap();
    bench.agent("web", |agent| agent.panics = true);
    assert_eq!(bench.ask(open("panics")), Err(Fault::Bug));
    bench.ask(text("api", "hello")).unwrap();
    assert_eq!(bench.submitted("api"), ["hello"]);
    assert!(
        bench
            .receipts()
            .contains(&("lost".into(), CueState::Failed))
    );
}

#[test]
fn a_commands_steps_fall_together_across_a_restore() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    bench
        .ask(Command::Pane(
            PaneRef::Name("api".into()),
            PaneCommand::Pause,
        ))
        .unwrap();
    let steps = vec!["test {{pane}}".into(), "commit".into()];
    bench
        .ask(send(
            "api",
            What::Template {
                name: "ship".into(),
                steps,
                values: BTreeMap::new(),
                is_projects: false,
            },
        ))
        .unwrap();
    let saved = bench.saved();

    let mut bench = Bench::new(vec![saved.clone()], &[]);
    bench.ask(Command::Restore(Vec::new())).unwrap();
    bench
        .ask(Command::Pane(
            PaneRef::Id(saved.spec.id),
            PaneCommand::Cancel(Some(saved.queue[0].id)),
        ))
        .unwrap();
    assert_eq!(
        bench.receipts(),
        ["test api", "commit"].map(|text| (text.into(), CueState::Cancelled))
    );
}

#[test]
fn a_restore_opens_the_latest_of_each_name_and_one_bad_pane_costs_only_itself() {
    let template = Bench::new(Vec::new(), &["job"]).saved();
    let earlier = |id, name: &str, conversation: Option<&str>| {
        let mut saved = template.clone();
        saved.spec.id = PaneId(id);
        saved.spec.name = name.into();
        saved.spec.conversation = conversation.map(str::to_owned);
        saved
    };
    let panes = vec![
        earlier(1, "job", None),
        earlier(2, "job", Some("old")),
        earlier(3, "broken", None),
        earlier(4, "job", None),
    ];
    let mut bench = Bench::new(panes, &[]);
    let Ok(Answer::Restored(Restored { opened, faults, .. })) =
        bench.ask(Command::Restore(Vec::new()))
    else {
        panic!()
    };
    assert_eq!((opened, faults.len()), (vec![(PaneId(4), "job".into())], 1));
    let offers: Vec<_> = bench
        .core
        .state
        .restorable_panes
        .borrow()
        .listing()
        .iter()
        .map(|pane| pane.id.0)
        .collect();
    assert_eq!(offers, [2, 3]);
}

#[test]
fn only_a_pane_that_is_watched_reaches_the_clipboard() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    for watched in [false, true] {
        bench.core.set_viewing(
            PaneId(101),
            Viewing {
                watched,
                ..Viewing::default()
            },
        );
        bench.agent("api", |agent| agent.output.extend(b"\x1b]52;c;aGk=\x07"));
        bench.run(100);
        assert_eq!(
            bench
                .events
                .iter()
                .any(|event| matches!(event, Event::ForTerminal(..))),
            watched
        );
    }
}

#[test]
fn a_cue_that_waits_in_a_silent_pane_costs_nothing() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    bench.agent("api", |agent| agent.say("blocked"));
    bench.run(100);
    bench.ask(text("api", "later")).unwrap();
    bench.run(70_000);
    assert_eq!(bench.submitted("api"), [""; 0]);
    bench.runs_jobs = false;
    bench.run(5000);
    assert_eq!((bench.core.next_deadline(), bench.jobs.len()), (None, 0));
}

/// Plays a spinner for two seconds, and returns what the core then says of the pane's further output.
fn flow_after_spinning(bench: &mut Bench, frame: &str) -> Flow {
    let pane = bench.core.state.pane_ids()[0];
    for _ in 0..25 {
        bench.agent("api", |agent| agent.output.extend(frame.bytes()));
        bench.run(80);
    }
    bench.core.read_pane_output(pane, &mut [0; 4096])
}

#[test]
fn only_steady_output_that_nobody_sees_or_waits_for_is_batched() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    let pane = bench.core.state.pane_ids()[0];
    assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Batched);
    bench.run(500);
    assert_eq!(
        bench.core.read_pane_output(pane, &mut [0; 4096]),
        Flow::Drained(0)
    );
    for frame in ["\x1b[6n", &"\r*".repeat(3000)] {
        assert_eq!(flow_after_spinning(&mut bench, frame), Flow::Drained(0));
    }

    flow_after_spinning(&mut bench, "\r*");
    assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Batched);
    bench.core.take_events();
    let shown = Viewing {
        room: Some(Size {
            cols: 120,
            rows: 36,
        }),
        ..Viewing::default()
    };
    bench.core.set_viewing(pane, shown);
    bench.core.step_due_panes();
    assert!((bench.core.take_events().iter()).any(|it| matches!(it, Event::Congested(_))));
    assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Drained(0));
}

#[test]
fn a_program_whose_query_has_waited_for_a_batch_is_batched_no_more() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Batched);
    bench.agent("api", |agent| agent.output.extend(b"\x1b[6n"));
    for _ in 0..2 {
        assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Drained(0));
    }
}

#[test]
fn reading_a_pane_includes_the_output_that_waits_for_its_batch() {
    let mut bench = Bench::new(Vec::new(), &["api"]);
    assert_eq!(flow_after_spinning(&mut bench, "\r*"), Flow::Batched);
    bench.agent("api", |agent| agent.output.extend(b"the latest"));
    bench.now += Duration::from_millis(10);
    bench.core.set_time(bench.now, jiff::Timestamp::UNIX_EPOCH);
    let read = PaneCommand::Read { history: false };
    let request = bench.give(Command::Pane(PaneRef::Name("api".into()), read));
    bench.events.extend(bench.core.take_events());
    assert!(format!("{:?}", bench.answer_to(request)).contains("the latest"));
}
