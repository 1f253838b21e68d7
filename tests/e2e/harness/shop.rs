//! A home with a repository, `shop`.

use super::Home;

/// Where the worktree of the branch `fix` is.
pub const TREE: &str = "shop.worktrees/fix";

impl Home {
    pub fn with_shop() -> Self {
        let home = Self::new();
        assert!(home.offers("git mkdir rm touch chmod sed grep basename uname dirname"));
        home.write(".gitconfig", "[user]\nname = t\nemail = t@example.com\n[init]\ndefaultBranch = main\n[protocol.file]\nallow = always\n");
        home.write("shop/a", "one\ntwo\nthree\n");
        home.write("shop/.gitignore", ".env\nbuild/\n");
        home.sh("cd shop; git init -q; git add .; git commit -qm first");
        home
    }

    /// With a demo agent named `fix` in a worktree of that branch.
    pub fn with_task() -> Self {
        let home = Self::with_shop();
        home.task("fix", &[]).exits(0);
        home.expect("fix", "/status", "idle");
        home
    }

    pub fn task(&self, branch: &str, flags: &[&str]) -> super::Outcome {
        let name = branch.replace('/', "-");
        let log = format!(
            "CUEBAR_DEMO_LOG={}",
            self.path(&format!("{name}.jsonl")).display()
        );
        let run = [
            "run",
            "--detach",
            "--cwd",
            "shop",
            "--profile",
            "demo",
            "--name",
            &name,
            "--worktree",
            branch,
        ];
        self.cuebar(&[&run, flags, &["--", "env", &log, "cuebar", "demo-agent"]].concat())
    }

    #[track_caller]
    pub fn commit(&self, folder: &str, file: &str, text: &str) {
        self.write(&format!("{folder}/{file}"), text);
        self.sh(&format!(
            "cd {folder}; git add .; git commit -qm 'Change {file}'"
        ));
    }

    /// A program on the PATH, written in shell.
    pub fn program(&self, name: &str, script: &str) {
        self.write(&format!("../bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(self.path(&format!("../bin/{name}")), executable).unwrap();
    }
}
