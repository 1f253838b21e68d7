//! A command with no terminal, and how it ended.

use std::io::{Seek, Write};
use std::process::{Child, Command};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{eventually, has};

pub struct Job {
    child: Child,
    line: String,
    outputs: [NamedTempFile; 2],
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    pub fn start(mut command: Command, input: &[u8]) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).unwrap();
        stdin.rewind().unwrap();
        let outputs = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = outputs.each_ref().map(|file| file.reopen().unwrap());
        let child = command
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .unwrap();
        let line = format!(
            "{:?} {:?}",
            command.get_program(),
            command.get_args().collect::<Vec<_>>()
        );
        Self {
            child,
            line,
            outputs,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn so_far(&self) -> Outcome {
        let read = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
        let [stdout, stderr] = self.outputs.each_ref().map(read);
        Outcome {
            code: None,
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn end(mut self) -> Outcome {
        let status = eventually(|| {
            let status = self.child.try_wait().unwrap();
            status.ok_or_else(|| format!("{} still runs: {:?}", self.line, self.so_far()))
        });
        Outcome {
            code: status.code(),
            ..self.so_far()
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "{:.2000}\n{:.2000}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Self {
        has(&self.stderr, cause);
        self.exits(code)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

/// Leaves out a line that is still being written.
pub fn json_lines(text: &str) -> Vec<Value> {
    let whole = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    whole
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
