//! The gate against a simulated agent, on a simulated clock.

mod conditions;
mod delivery;
mod held;
mod outcomes;
mod promises;
mod rig;
mod unseen;
mod waits;
