//! Runs the core's `async` code.
//!
//! A command, or a piece of background work, is one *future*. It runs on the server's loop, and awaits
//! nothing but *jobs*: blocking work that the server does on another thread. So the executor needs no
//! waker, no timer and no runtime, and a test can run the jobs itself, in any order.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{CoreState, Event};
use crate::protocol::{Answer, Fault, Ticket};
use crate::system::OffLoop;

/// The time limit for reading files, and for a program that only answers a question.
pub const SHORT_JOB_TIMEOUT: Duration = Duration::from_secs(15);
/// The time limit for a program that copies or deletes a whole checkout.
pub const LONG_JOB_TIMEOUT: Duration = Duration::from_secs(600);

pub type JobResult = Result<Box<dyn Any + Send>, Fault>;
type CommandFuture = Pin<Box<dyn Future<Output = Result<Answer, Fault>>>>;
type MakeFuture = Box<dyn FnOnce(Rc<CoreState>) -> CommandFuture>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FutureId(u64);

/// Blocking work, to be run off the loop. Its result goes to [`super::Core::finish_job`].
pub struct Job {
    /// The future that waits for it.
    pub waiting_future: FutureId,
    /// Names it in the message that it took too long, as in "starting the program".
    pub description: &'static str,
    pub timeout: Duration,
    pub work: Box<dyn FnOnce(&OffLoop) -> JobResult + Send>,
}

/// The part of the executor that futures can reach.
#[derive(Default)]
pub struct Scheduler {
    /// Futures that have been spawned and not started, each with the ticket for its answer.
    unstarted_futures: RefCell<VecDeque<(Option<Ticket>, MakeFuture)>>,
    jobs: RefCell<Vec<Job>>,
    /// The future that is being polled, and the result of the job that it waited for.
    current_future: Cell<FutureId>,
    job_result: Cell<Option<JobResult>>,
}

impl Scheduler {
    pub fn take_jobs(&self) -> Vec<Job> {
        self.jobs.take()
    }
}

impl CoreState {
    /// Runs `work` off the loop, and waits for its result.
    ///
    /// Anything can happen to the panes meanwhile, so look a pane up again afterwards.
    pub async fn job<T: Send + 'static>(
        &self,
        what: &'static str,
        limit: Duration,
        work: impl FnOnce(&OffLoop) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let scheduler = &self.scheduler;
        scheduler.jobs.borrow_mut().push(Job {
            waiting_future: scheduler.current_future.get(),
            description: what,
            timeout: limit,
            work: Box::new(move |off_loop| Ok(Box::new(work(off_loop)?))),
        });
        let result = std::future::poll_fn(|_| {
            scheduler
                .job_result
                .take()
                .map_or(Poll::Pending, Poll::Ready)
        });
        result
            .await?
            .downcast()
            .map(|value| *value)
            .map_err(|_| Fault::Bug)
    }

    /// Starts a future that nobody waits for, as soon as the present one awaits or ends.
    pub fn spawn(&self, task: impl AsyncFnOnce(&CoreState) -> Result<(), Fault> + 'static) {
        self.spawn_with_ticket(None, async |core| task(core).await.map(|()| Answer::Done));
    }

    pub fn spawn_with_ticket(
        &self,
        ticket: Option<Ticket>,
        task: impl AsyncFnOnce(&CoreState) -> Result<Answer, Fault> + 'static,
    ) {
        let start: MakeFuture = Box::new(|core| Box::pin(async move { task(&core).await }));
        self.scheduler
            .unstarted_futures
            .borrow_mut()
            .push_back((ticket, start));
    }
}

#[derive(Default)]
pub struct Executor {
    /// The futures that wait for a job, each with the ticket for its answer.
    futures_awaiting_jobs: BTreeMap<FutureId, (Option<Ticket>, CommandFuture)>,
    last_future_id: u64,
}

impl Executor {
    pub fn is_empty(&self) -> bool {
        self.futures_awaiting_jobs.is_empty()
    }

    /// Runs each future that has been spawned, up to its first job.
    pub fn start_spawned_futures(&mut self, core: &Rc<CoreState>) {
        loop {
            let Some((ticket, start)) = core.scheduler.unstarted_futures.borrow_mut().pop_front()
            else {
                return;
            };
            self.last_future_id += 1;
            self.poll_future(
                core,
                FutureId(self.last_future_id),
                ticket,
                start(Rc::clone(core)),
            );
        }
    }

    pub fn resume_with_job_result(&mut self, core: &CoreState, task: FutureId, result: JobResult) {
        if let Some((ticket, future)) = self.futures_awaiting_jobs.remove(&task) {
            core.scheduler.job_result.set(Some(result));
            self.poll_future(core, task, ticket, future);
        }
    }

    /// A panic fails that future alone.
    fn poll_future(
        &mut self,
        core: &CoreState,
        task: FutureId,
        ticket: Option<Ticket>,
        mut future: CommandFuture,
    ) {
        core.scheduler.current_future.set(task);
        let poll = AssertUnwindSafe(|| {
            future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        });
        let Poll::Ready(answer) = catch_unwind(poll).unwrap_or(Poll::Ready(Err(Fault::Bug))) else {
            self.futures_awaiting_jobs.insert(task, (ticket, future));
            return;
        };
        match (ticket, answer) {
            (Some(ticket), answer) => core.emit(Event::Answered(ticket, answer)),
            (None, Err(fault @ (Fault::TimedOut { .. } | Fault::Bug))) => tracing::warn!("{fault}"),
            (None, _) => {}
        }
    }
}
