//! End-to-end tests: the real binary, its server, and the demo agent or small shell programs.

mod attach;
mod bad_input;
mod bar;
mod clients;
mod config;
mod conventions;
mod crashes;
mod dashboard;
mod delivery;
mod desktop;
mod hardship;
mod harness;
mod history;
mod input;
mod notify;
mod output;
mod restore;
mod scripts;
mod send;
mod sessions;
mod ssh;
