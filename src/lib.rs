//! cuebar runs coding agents in panes, under an action bar. `docs/architecture.md` maps the folders.

pub mod agent;
pub mod config;
pub mod demo;
pub mod protocol;
pub mod term;
pub mod ui;
