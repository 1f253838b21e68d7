//! Attaching through a real sshd on loopback, with keys made for the test.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::Child;

use crate::harness::*;

struct Login {
    terminal: Terminal,
    wire: TcpStream,
    sshd: Child,
    _agent: Job,
}

impl Login {
    /// Runs cuebar over SSH, forwarding an agent whose one key has the comment `name`.
    fn open(home: &Home, name: &str, arguments: &str) -> Self {
        let socket = home.path(&format!("{name}.socket")).display().to_string();
        let agent = Job::start(home.command("ssh-agent", &["-D", "-a", &socket]), b"");
        until("the agent listens", || !agent.so_far().stdout.is_empty());
        home.sh(&format!("ssh-keygen -q -t ed25519 -N '' -C {name} -f {name}; cat {name}.pub >>authorized; SSH_AUTH_SOCK={socket} ssh-add -q {name}"));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port().to_string();
        home.write(
            "known",
            &format!("[127.0.0.1]:{port} {}", home.read("host.pub")),
        );
        home.write("ssh_config", &format!("Port {port}\nIdentityAgent {socket}\nForwardAgent {socket}\nIdentityFile {name}\nIdentitiesOnly yes\nUserKnownHostsFile known\nBatchMode yes\n"));
        let env: String = home
            .env
            .iter()
            .map(|(name, value)| format!("{name}='{value}' "))
            .collect();
        let remote =
            format!("cd; exec env -i {env} SSH_AUTH_SOCK=\"$SSH_AUTH_SOCK\" cuebar {arguments}");
        let terminal = home.terminal("ssh", &["-t", "-F", "ssh_config", "127.0.0.1", &remote]);

        let (wire, _) = eventually(|| listener.accept().map_err(|_| terminal.screen()));
        wire.set_nonblocking(false).unwrap();
        let end = || OwnedFd::from(wire.try_clone().unwrap());
        let mut sshd = home.command(
            "sshd",
            &[
                "-i",
                "-f",
                home.path("sshd_config").to_str().unwrap(),
                "-E",
                home.path("sshd.log").to_str().unwrap(),
            ],
        );
        let sshd = sshd.stdin(end()).stdout(end()).spawn().unwrap();
        Self {
            terminal,
            wire,
            sshd,
            _agent: agent,
        }
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        let _ = self.wire.shutdown(Shutdown::Both);
        let _ = self.sshd.wait();
    }
}

fn can_log_in() -> bool {
    // SAFETY: the entry is read at once and not kept.
    unsafe {
        let user = libc::getpwuid(libc::getuid()).as_ref();
        user.is_some_and(|user| {
            std::ffi::CStr::from_ptr(user.pw_shell)
                .to_bytes()
                .ends_with(b"sh")
        })
    }
}

#[test]
fn a_pane_outlives_a_cut_connection_and_reaches_the_next_ssh_agent() {
    let home = Home::new();
    if !home.offers("sshd ssh ssh-agent ssh-add ssh-keygen") {
        return;
    }
    if rustix::process::geteuid().is_root() && !std::path::Path::new("/run/sshd").exists() {
        return skip("as root, sshd needs the folder /run/sshd");
    }
    if !can_log_in() {
        return skip("this user has no login shell");
    }
    home.sh("ssh-keygen -q -t ed25519 -N '' -f host");
    let folder = &home.env["HOME"];
    home.write("sshd_config", &format!("HostKey {folder}/host\nAuthorizedKeysFile {folder}/authorized\nSetEnv HOME={folder}\nStrictModes no\nPermitUserRC no\nAuthenticationMethods publickey\n"));

    let desk = Login::open(&home, "desk-key", "run sh");
    desk.terminal.sees("ready$");
    desk.terminal.keys("ssh-add -l\r");
    desk.terminal.sees("desk-key");
    becomes(|| desk.terminal.find("ready$").len(), 2);
    desk.terminal.keys("ssh-add");
    desk.terminal.sees("ready$ ssh-add   ");
    let pid = home.pid("sh");
    let link = home.own("run/panes/1/ssh");
    let desks_agent = link.canonicalize().unwrap();
    drop(desk);

    let train = Login::open(&home, "train-key", "");
    train.terminal.sees("desk-key");
    until("the pane has the next agent", || {
        link.canonicalize().is_ok_and(|agent| agent != desks_agent)
    });
    train.terminal.keys(" -l\r");
    let (x, y) = train.terminal.sees("train-key");
    assert_eq!(home.pid("sh"), pid);
    train.terminal.drag((x, y), Some((x + 4, y)));
    becomes(|| train.terminal.seen().clipboard.clone(), ["train"]);
}
