"""A real sshd on loopback, behind a line that can be slow and can be cut."""

import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


class Link:
    """Puts an `ssh` in `programs` for which any host is this machine, with `folder`/HOST as its
    CUEBAR_HOME. With no `delay`, in seconds there and back, sshd has the socket to itself."""

    def __init__(
        self, folder: Path, programs: Path, env: Mapping[str, str], delay: float | None
    ) -> None:
        self.folder, self.delay = folder, delay
        self.sockets: list[socket.socket] = []
        self.bytes = self.cuts = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        port = self.listener.getsockname()[1]
        for made in folder, programs, Path("/run/sshd"):
            made.mkdir(parents=True, exist_ok=True)
        for key in "host", "key":
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\n"
            "PermitUserRC no\nAuthenticationMethods publickey\nAcceptEnv *\n"
            f"SetEnv HOME={env['HOME']} PATH={env['PATH']}\n"
        )
        (folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/key\nIdentitiesOnly yes\n"
            f"UserKnownHostsFile {folder}/known\nSendEnv *\n"
        )
        (programs / "ssh").write_text(
            '#!/bin/bash\nexport CUEBAR_HOME="'
            f'{folder}/${{*: -2:1}}.home"\n'
            f'exec {shutil.which("ssh", path="/usr/bin")} -F {folder}/ssh_config "$@"\n'
        )
        (programs / "ssh").chmod(0o755)
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        with suppress(OSError):  # It was closed.
            while True:
                line = near = self.listener.accept()[0]
                near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.sockets.append(near)
                if self.delay is not None:
                    far, line = socket.socketpair()
                    self.carry(near, far)
                    self.carry(far, near)
                sshd = ["/usr/sbin/sshd", "-i", "-f", self.folder / "sshd_config", "-E", os.devnull]
                subprocess.Popen(sshd, stdin=line, stdout=line)
                if line is not near:
                    line.close()

    def carry(self, source: socket.socket, target: socket.socket) -> None:
        on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def read() -> None:
            with suppress(OSError):
                while data := source.recv(65536):
                    self.bytes += len(data)
                    on_the_way.put((time.monotonic() + self.delay / 2, data))
            on_the_way.put((0, b""))

        def write() -> None:
            with suppress(OSError):
                while (piece := on_the_way.get())[1]:
                    time.sleep(max(0, piece[0] - time.monotonic()))
                    target.sendall(piece[1])
                target.shutdown(socket.SHUT_RDWR)

        for task in read, write:
            threading.Thread(target=task, daemon=True).start()

    def cut(self) -> None:
        """What is on its way to the near end is lost."""
        self.cuts += 1
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.listener.close()
        self.cut()
