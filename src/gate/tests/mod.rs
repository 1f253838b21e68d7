//! The gate against a simulated agent, on a simulated clock.

mod conditions;
mod delivery;
mod held;
mod promises;
mod rig;
