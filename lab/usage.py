"""What a running server has used, and what it says of itself."""

import re
import time
from pathlib import Path

from lab.process import Daemon
from lab.webhook import Server


def cpu_seconds(daemon: Daemon) -> float:
    """Of all its threads, past and present. The number is what Linux's clock_getcpuclockid() gives."""
    return time.clock_gettime((~daemon.process.pid << 3) | 2)


def memory_mb(daemon: Daemon, field: str = "VmHWM") -> float:
    """The peak of its resident memory or, with VmRSS, its present size."""
    found = re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{daemon.process.pid}/status").read_text(), re.MULTILINE)
    assert found, f"{field} is missing: the server has ended"
    return int(found[1]) * 1024 / 1e6


def metric(server: Server, name: str, **labels: str) -> list[float]:
    """The value of each series of `volwarden_NAME` that has these labels."""
    series = re.findall(rf"^volwarden_{name}(\{{.*\}})? (\S+)$", server.get("/metrics")[1], re.MULTILINE)
    return [float(value) for found, value in series if all(f'{key}="{want}"' in found for key, want in labels.items())]


def in_sync(server: Server) -> bool:
    return set(metric(server, "cache_synced")) == {1}
