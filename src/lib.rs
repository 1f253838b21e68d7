//! cuebar runs coding agents in panes, under an action bar. `docs/architecture.md` maps the folders.

pub mod agent;
pub mod cli;
pub mod client;
pub mod config;
pub mod core;
pub mod demo;
pub mod gate;
pub mod git;
pub mod key;
pub mod persist;
pub mod protocol;
pub mod remote;
pub mod server;
pub mod system;
pub mod term;
pub mod ui;
