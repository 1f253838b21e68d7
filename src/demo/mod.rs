//! A small scripted agent with no model behind it, for a first look at cuebar and for tests.

mod agent;
mod draft;
mod guide;
mod keys;
mod screen;
mod script;
pub mod shop;
#[cfg(test)]
mod tests;
pub mod tour;
mod tty;

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use agent::{AgentEffect, DemoAgent};
use anyhow::Context;
use clap::Parser;
use keys::{DemoKey, KeyDecoder};
use tour::Tour;
use tty::{Tty, WakeReason};

use crate::key::Code;

/// A scripted agent for a first look at cuebar. The options imitate awkward agents
#[derive(Parser)]
#[command(name = "cuebar demo-agent", no_binary_name = true)]
struct DemoOptions {
    /// Ignore the first Enter
    #[arg(long)]
    ignore_first_enter: bool,
    /// Stall this long before reacting to Enter
    #[arg(long, value_name = "MS", default_value_t = 0)]
    enter_delay: u64,
    /// Ask for focus reports, and ignore keys while unfocused
    #[arg(long)]
    deaf_unfocused: bool,
    /// Start at a dialog that asks to trust the folder; declining exits with 1
    #[arg(long)]
    trust: bool,
    /// Report no status
    #[arg(long)]
    silent: bool,
}

/// Runs the demo agent on the current terminal until it exits.
pub fn run(arguments: &[String]) -> anyhow::Result<()> {
    let mut options = DemoOptions::try_parse_from(arguments).unwrap_or_else(|error| error.exit());
    let mut log = open_log()?;
    let mut tty = Tty::open(options.deaf_unfocused).context("the demo agent needs a terminal")?;
    let mut agent = DemoAgent::new(options.trust);
    agent.set_tour(Tour::from_environment());
    let mut decoder = KeyDecoder::default();
    let mut focused = true;
    loop {
        if let Some(tour) = &mut agent.tour {
            tour.refresh();
        }
        agent.advance(Instant::now());
        tty.draw(screen::render(&agent, tty.size()))?;
        for effect in std::mem::take(&mut agent.effects) {
            match effect {
                AgentEffect::Report(_) if options.silent => {}
                AgentEffect::Report(fields) => tty.write(&format!("\x1b]7501;{fields}\x1b\\"))?,
                AgentEffect::Log(mut entry) => {
                    if let Some(log) = &mut log {
                        entry["time"] = jiff::Timestamp::now().as_millisecond().into();
                        log.write_all(format!("{entry}\n").as_bytes())?;
                    }
                }
                AgentEffect::Suspend => tty.suspend()?,
                AgentEffect::RunShopScript(action) => shop::run_script(".".as_ref(), action)?,
                AgentEffect::Exit => return Ok(()),
                AgentEffect::ExitUntrusted => anyhow::bail!("the folder is not trusted"),
            }
        }
        let turn = agent
            .deadline()
            .map(|end| end.saturating_duration_since(Instant::now()));
        let refresh = agent.tour.as_ref().map(|_| tour::REFRESH_INTERVAL);
        let timer = turn.into_iter().chain(refresh).min();
        let keys = match tty.wait(decoder.escape_timeout().or(timer))? {
            WakeReason::Input(bytes) => decoder.feed(&bytes),
            WakeReason::Timeout => decoder.flush(),
            WakeReason::Redraw => continue,
            WakeReason::Exit => {
                agent.exit();
                continue;
            }
        };
        for key in keys {
            match key {
                DemoKey::Focus(gained) => focused = gained,
                _ if options.deaf_unfocused && !focused => {}
                DemoKey::Plain(Code::Enter) if std::mem::take(&mut options.ignore_first_enter) => {}
                key => {
                    if key == DemoKey::Plain(Code::Enter) {
                        std::thread::sleep(Duration::from_millis(options.enter_delay));
                    }
                    agent.press(key, Instant::now());
                }
            }
        }
    }
}

/// Opens the JSON Lines log that `CUEBAR_DEMO_LOG` names, if that variable is set.
fn open_log() -> anyhow::Result<Option<File>> {
    let Some(path) = std::env::var_os("CUEBAR_DEMO_LOG").filter(|path| !path.is_empty()) else {
        return Ok(None);
    };
    let file = OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path);
    file.map(Some)
        .with_context(|| format!("cannot open CUEBAR_DEMO_LOG, {}", path.display()))
}
