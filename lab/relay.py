"""A network between two loopback ports, which a test can redirect, slow down or stall."""

import contextlib
import socket
import threading


class Relay(contextlib.AbstractContextManager["Relay"]):
    """Passes each new connection on to the port `to`, as a Service does to an endpoint.

    Nothing passes while `flowing` is clear. Past its first `allowance` bytes, a connection also waits for `unlimited`.
    """

    def __init__(self, to: int, allowance: int = 0) -> None:
        self.to, self._allowance = to, allowance
        self.flowing, self.unlimited = threading.Event(), threading.Event()
        self._release()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._release()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _release(self) -> None:
        self.flowing.set()
        self.unlimited.set()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=self._listener.accept()[:1], daemon=True).start()

    def _relay(self, near: socket.socket) -> None:
        with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.to)) as far:
            threading.Thread(target=self._copy, args=(near, far), daemon=True).start()
            self._copy(far, near)

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        passed = 0
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and self.flowing.wait():
                free = max(0, self._allowance - passed)
                passed += len(data)
                sink.sendall(data[:free])
                if data[free:]:
                    self.unlimited.wait()
                    sink.sendall(data[free:])
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
