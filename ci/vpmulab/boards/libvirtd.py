# SPDX-License-Identifier: MIT
"""A libvirtd of our own in session mode, with boards as its domains.

Its sockets, settings and logs are in one temporary folder. Root has no session, so there it and
its clients run as nobody, who needs copies of what is in root's cache.
"""

import json
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..base import cache
from ..base.host import LabError, Word, tail
from ..builds import qemu
from ..emulation import process
from ..emulation.console import Console
from . import boot
from .board import Board

URI = "qemu:///session"
QEMU_NAMESPACE = "http://libvirt.org/schemas/domain/qemu/1.0"
DRIVER = "libvirt/connection-driver/libvirt_driver_qemu.so"
TIMEOUT = 300
# An idle guest sleeps, where the lab's usual -icount would have it race through time.
ICOUNT = ("-icount", "shift=0")
PROMPT = "@vpmu-ready"
BEGIN = "@vpmu-begin"
SHELL = f"""exec </dev/console >/dev/console 2>&1
stty -echo || true
while echo "{PROMPT} $?"; read -r line; do echo {BEGIN}; eval "$line"; done"""


def _wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"waited {TIMEOUT} s in vain for {what}")
        time.sleep(0.1)


class Shell:
    """Runs commands in a domain, over its serial port."""

    def __init__(self, port: socket.socket) -> None:
        self._port = port
        self._console = Console()

    def wait(self) -> str:
        """What the guest prints until it is ready for a command. The last must have succeeded."""
        text = ""
        with self._port.makefile("rb") as pipe:
            for data in process.read(pipe, TIMEOUT):
                text += "".join(f"{line}\n" for _, line in self._console.feed(data))
                if ready := re.search(f"{PROMPT} (\\d+)\n", text):
                    if ready[1] == "0":
                        return text[:ready.start()]
                    break
        raise LabError(f"the guest's command failed:\n{tail(self._console.raw)}")

    def run(self, command: str) -> str:
        self._port.sendall(f"{command}\n".encode())
        return self.wait().partition(f"{BEGIN}\n")[2]  # Without stty, an echo comes first.


class Session:
    def __init__(self, folder: Path, vpmuctl: Path, clean_up: ExitStack) -> None:
        self.folder = folder
        self._clean_up = clean_up
        self._ports: dict[str, socket.socket] = {}
        self._user: list[str] = []
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._user = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        self._environment = {
            **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "LIBVIRT_DRIVER_DIR"], str(folder)),
            # With no programs to find, libvirtd does not spend seconds on every other QEMU.
            "PATH": str(folder / "nothing"), "LIBVIRT_AUTOSTART": "0", "LIBVIRT_DEFAULT_URI": URI,
            "LC_ALL": "C.UTF-8"}
        self._vpmuctl = self.copy(vpmuctl)

    def copy(self, file: Path) -> Path:
        """A copy that the session's user can read."""
        target = self.folder / f"{cache.digest([str(file)])[:6]}-{file.name}"
        if not target.exists():
            shutil.copyfile(file, target)
            target.chmod(0o755)
        return target

    def _spawn(self, *words: Word, **options: Any) -> "subprocess.Popen[str]":
        return subprocess.Popen(["/usr/bin/setpriv", *self._user, "--pdeathsig", "TERM", *words],
                                cwd=self.folder, env=self._environment, stdin=subprocess.DEVNULL,
                                text=True, **options)

    def _start(self, *words: Word) -> "subprocess.Popen[str]":
        return self._spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    @staticmethod
    def finish(client: "subprocess.Popen[str]") -> str:
        try:
            out, errors = client.communicate(timeout=TIMEOUT)
        finally:
            client.kill()
        if client.returncode != 0 or errors:
            raise LabError(f"status {client.returncode} from {client.args!r}:\n{out}{errors}")
        return out

    def virsh(self, *words: Word) -> str:
        return self.finish(self._start("/usr/bin/virsh", "--quiet", *words))

    def start_vpmuctl(self, *words: Word) -> "subprocess.Popen[str]":
        return self._start(self._vpmuctl, *words)

    def vpmuctl(self, *words: Word) -> Any:
        """Its JSON."""
        return json.loads(self.finish(self.start_vpmuctl("--json", *words)))

    def qmp(self, name: str, command: str) -> Any:
        return json.loads(self.virsh("qemu-monitor-command", name,
                                     json.dumps({"execute": command})))["return"]

    def await_state(self, name: str, command: str, state: str) -> None:
        _wait_until(lambda: self.qmp(name, command)["state"] == state, f"{command} to be {state}")

    def define(self, xml: str) -> None:
        file = self.folder / "domain.xml"
        file.write_text(xml)
        file.chmod(0o644)
        self.virsh("define", "--validate", file)

    def definition(self, name: str, board: Board, arguments: Sequence[str] = ICOUNT) -> str:
        """The XML of a domain that runs a Shell, and has no vpmu device yet."""
        machine, _, properties = board.machine.partition(",")
        domain = ElementTree.fromstring(f"""
            <domain type='qemu'><name/><memory unit='MiB'>{board.memory_mib}</memory>
              <os><type arch='{board.emulator}' machine='{machine}'>hvm</type>
                <kernel/><initrd/><cmdline/></os>
              <devices><emulator/><controller type='usb' model='none'/><memballoon model='none'/>
              </devices></domain>""")
        for tag, text in {"name": name, "kernel": self.copy(boot.kernel(board)),
                          "initrd": self.copy(boot.initrd(board, SHELL)),
                          "cmdline": boot.cmdline(board),
                          "emulator": self.copy(qemu.binary(board.emulator))}.items():
            next(domain.iter(tag)).text = str(text)
        options = ElementTree.SubElement(domain, f"{{{QEMU_NAMESPACE}}}commandline")
        for word in ["-L", str(qemu.FIRMWARE), "-cpu", board.cpu,
                     *(["-M", properties] if properties else []), *board.qemu_arguments,
                     "-serial", f"unix:{self._listen(name)}", *arguments]:
            ElementTree.SubElement(options, f"{{{QEMU_NAMESPACE}}}arg", value=word)
        return ElementTree.tostring(domain, encoding="unicode")

    def _listen(self, name: str) -> Path:
        path = self.folder / f"{name}.serial"
        port = self._ports[name] = self._clean_up.enter_context(socket.socket(socket.AF_UNIX))
        port.settimeout(TIMEOUT)
        port.bind(str(path))
        path.chmod(0o666)
        port.listen()
        return path

    def boot(self, name: str) -> Shell:
        self.virsh("start", name)
        shell = Shell(self._clean_up.enter_context(self._ports[name].accept()[0]))
        shell.wait()
        return shell

    def _end_domains(self) -> None:
        """They outlive libvirtd, which may be in no state to end them."""
        for file in self.folder.glob("libvirt/qemu/run/*.pid"):
            with suppress(OSError, ValueError):
                pid = int(file.read_text())
                if bytes(self.folder) in Path(f"/proc/{pid}/cmdline").read_bytes():
                    os.kill(pid, signal.SIGKILL)

    def start_daemon(self) -> None:
        driver = next(Path("/usr/lib").glob(f"*/{DRIVER}"))
        (self.folder / driver.name).symlink_to(driver)  # And no other.
        # Without this setting, QEMU's messages would need virtlogd as well.
        self.finish(self._start("/bin/sh", "-c", "/bin/mkdir -p .config/libvirt && "
                                "echo 'stdio_handler = \"file\"' >.config/libvirt/qemu.conf"))
        log = self.folder / "libvirtd.log"
        with log.open("w") as file:
            daemon = self._clean_up.enter_context(
                self._spawn("/usr/sbin/libvirtd", stdout=file, stderr=file))
        self._clean_up.callback(self._end_domains)
        self._clean_up.callback(daemon.kill)
        self._daemon = daemon
        _wait_until(lambda: daemon.poll() is not None
                    or (self.folder / "libvirt/libvirt-sock").exists(), "libvirtd's socket")
        if daemon.returncode is not None:
            raise LabError(f"libvirtd did not start:\n{tail(log.read_text())}")

    def kill_daemon(self) -> None:
        self._daemon.kill()
        self._daemon.wait()


@contextmanager
def session(vpmuctl: Path) -> Iterator[Session]:
    with ExitStack() as clean_up:
        # Short, since the path of a socket is limited.
        folder = clean_up.enter_context(tempfile.TemporaryDirectory(prefix="vpmu-", dir="/tmp"))
        result = Session(Path(folder), vpmuctl, clean_up)
        result.start_daemon()
        yield result
