"""Debian's chromium without a window, driven over its debugging pipe."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab import Json

PATIENCE = 60


class Browser:
    """One tab. `requests` are the URLs that its page has asked for, and `errors` what its console has shown."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._to, self._from = process.stdin, process.stdout
        self._unread, self._last_id = b"", 0
        self._session: Json = {}
        self.requests: list[str] = []
        self.errors: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Network", "Runtime", "Log":
            self.call(f"{domain}.enable")

    def open(self, page: Path, *, scheme: str = "light", width: int = 1280, scripts: bool = True) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.requests, self.errors = [], []
        self._send("Page.navigate", {"url": page.as_uri()})
        while self._receive().get("method") != "Page.loadEventFired":
            pass

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """The text of each matching element that is on show."""
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter(one => one.checkVisibility())"
        return list(self.evaluate(f"{shown}.map(one => one.innerText)"))

    def click(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def type(self, selector: str, text: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
        self.call("Input.insertText", text=text)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot", captureBeyondViewport=True)["data"]))

    def call(self, method: str, **params: object) -> Json:
        self._send(method, params)
        while (message := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in message, f"{method}: {message['error']}"
        return dict(message["result"])

    def _send(self, method: str, params: Json) -> None:
        self._last_id += 1
        self._to.write(json.dumps({"id": self._last_id, "method": method, "params": params, **self._session}).encode())
        self._to.write(b"\0")
        self._to.flush()

    def _receive(self) -> Json:
        while b"\0" not in self._unread:
            assert select.select([self._from], [], [], PATIENCE)[0], "chromium does not answer"
            more = os.read(self._from.fileno(), 1 << 20)
            assert more, "chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message: Json = json.loads(text)
        match message.get("method"):
            case "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            case "Runtime.exceptionThrown" | "Log.entryAdded":
                self.errors.append(json.dumps(message["params"]))
        return message


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    assert shutil.which("chromium"), "chromium is missing: apt-get install chromium"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}", "--disable-gpu"]
        # It must reach no host, not even for its own updates.
        flags += ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # It refuses to start as root otherwise.
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags]
        # It ends when the pipe closes.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Browser(process)
