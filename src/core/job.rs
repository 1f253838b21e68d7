//! Work that may wait, and what the core does with its result.

use std::any::Any;
use std::time::Duration;

use super::Core;
use crate::protocol::{Answer, Fault};
use crate::system::OffLoop;

/// For reading files, and for a program that only answers a question.
pub const BRIEF: Duration = Duration::from_secs(15);
/// For a program that copies or deletes a whole checkout.
pub const LONG: Duration = Duration::from_secs(600);

pub type JobResult = Result<Box<dyn Any + Send>, Fault>;
pub type Work = Box<dyn FnOnce(&OffLoop) -> JobResult + Send>;
pub(super) type Then = Box<dyn FnOnce(&mut Core, JobResult) -> Step>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(pub(super) u64);

/// To be run off the loop. Its result goes to [`Core::finish_job`].
pub struct Job {
    pub id: JobId,
    /// Follows "took too long" and the like.
    pub what: &'static str,
    pub limit: Duration,
    pub work: Work,
}

/// How far a command has got.
pub(super) type Step = Result<Progress, Fault>;

pub(super) enum Progress {
    Done(Answer),
    Waits {
        what: &'static str,
        limit: Duration,
        work: Work,
        then: Then,
    },
}

pub(super) const DONE: Step = Ok(Progress::Done(Answer::Done));

/// Does `work` off the loop, and `then` back on it, also if the work failed.
pub(super) fn job<T: Send + 'static>(
    what: &'static str,
    limit: Duration,
    work: impl FnOnce(&OffLoop) -> anyhow::Result<T> + Send + 'static,
    then: impl FnOnce(&mut Core, Result<T, Fault>) -> Step + 'static,
) -> Step {
    let typed = |result: JobResult| {
        result?
            .downcast()
            .map(|value| *value)
            .map_err(|_| Fault::Bug)
    };
    Ok(Progress::Waits {
        what,
        limit,
        work: Box::new(move |off_loop| Ok(Box::new(work(off_loop)?))),
        then: Box::new(move |core, result| then(core, typed(result))),
    })
}

/// Goes on with `next` once `step` is over, however many jobs that takes and however it ends.
pub(super) fn after(
    core: &mut Core,
    step: Step,
    next: impl FnOnce(&mut Core, Result<Answer, Fault>) -> Step + 'static,
) -> Step {
    match step {
        Err(fault) => next(core, Err(fault)),
        Ok(Progress::Done(answer)) => next(core, Ok(answer)),
        Ok(Progress::Waits {
            what,
            limit,
            work,
            then,
        }) => {
            let next: Next = Box::new(next);
            let then: Then = Box::new(move |core, result| {
                let step = then(core, result);
                after_boxed(core, step, next)
            });
            Ok(Progress::Waits {
                what,
                limit,
                work,
                then,
            })
        }
    }
}

type Next = Box<dyn FnOnce(&mut Core, Result<Answer, Fault>) -> Step>;

/// Ends the recursion of types in `after`.
fn after_boxed(core: &mut Core, step: Step, next: Next) -> Step {
    after(core, step, next)
}
