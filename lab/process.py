"""Running programs, and waiting for them."""

import contextlib
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Argument = str | Path
Result = subprocess.CompletedProcess[str]


def eventually(probe: Callable[[], T | None], what: str = "a condition", timeout: float = 60) -> T:
    """Call `probe` until it returns something true, and return that. A failed assert or connection means "not yet"."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while True:
        error = None
        try:
            if value := probe():
                return value
        except (AssertionError, OSError) as caught:
            error = caught
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}") from error
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)


@contextlib.contextmanager
def throughout(check: Callable[[], object], pause: float = 0.02) -> Iterator[None]:
    """Call `check` over and over for the length of a `with` block, which fails if any call raised."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(pause):
            check()
        check()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeating.result()


def run(
    *command: Argument, stdin: str = "", check: bool = True, env: Mapping[str, str] | None = None, timeout: float = 300
) -> Result:
    """Run a command to its end. With `check`, a failure raises an error that carries the command's output."""
    result = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=timeout)
    if check and result.returncode:
        raise AssertionError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result


def free_port() -> int:
    """A loopback port that the kernel will hand to nobody else for about a minute."""
    # A port that is merely closed can be handed out again at once, to a lab that is starting beside this one. One left
    # in TIME_WAIT is not, yet a server that sets SO_REUSEADDR (Go's and tokio's do) can bind it.
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])


def interrupt_on_termination() -> None:
    """Treat SIGTERM and SIGHUP like Ctrl-C, so that `with` blocks clean up."""
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)


class Daemon(contextlib.AbstractContextManager["Daemon"]):
    """A program that runs for the length of a `with` block, with its output in a file."""

    def __init__(self, command: Sequence[Argument], log: Path, env: Mapping[str, str] | None = None) -> None:
        self._command, self._log, self._env = command, log, env
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._env, cwd=self._log.parent
            )

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        """Send a signal, wait for the end and return the exit code. The state is thrown away, hence the default."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_until(self, ready: Callable[[], object]) -> None:
        """Like `eventually`, but give up as soon as the program ends, and show its last words."""
        name = Path(self._command[0]).name
        try:
            eventually(lambda: self.process.poll() is not None or ready(), f"{name} to be ready", timeout=90)
        except TimeoutError as error:
            raise RuntimeError(f"{error}:\n{self.output()[-3000:]}") from error
        if self.process.poll() is not None:
            raise RuntimeError(f"{name} ended with code {self.process.returncode}:\n{self.output()[-3000:]}")
