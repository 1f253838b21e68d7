//! Why a link is down.

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// For the person, with what to do if there is anything.
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The network or the machine is away, and may be back at any time.
    Temporary,
    /// An SSH server hung up and gave no reason. It may have turned down a login.
    Dropped,
    /// The login worked, and cuebar is missing or too old over there.
    Permanent,
    /// `ssh` needs an answer from the person, or has no key that is accepted.
    NeedsLogin,
}

impl Failure {
    pub fn temporary(why: &str) -> Self {
        Self {
            kind: FailureKind::Temporary,
            why: why.to_owned(),
        }
    }
}
