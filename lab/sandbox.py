"""Run a command in network, mount and PID namespaces of its own, where it may start a node. Needs root.

    python -m lab.sandbox pytest tests/e2e

There is no route out. When the command ends, the kernel ends every process and mount in the sandbox.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import zoo
from lab.cluster import SERVICE_NETWORK
from lab.process import interrupt_on_termination
from lab.tools import fetch_cluster_tools

NODE_ADDRESS = "10.200.0.1"
MARKER = "LAB_SANDBOX"
_PROGRAMS = "containerd", "runc", "busybox", "docker-registry", "ip", "iptables"

# The shell stays as PID 1, to reap the container runtime's orphans. The folders are those that a node's programs
# use whatever they are told, and the images, which unpack and vanish much sooner in memory.
_INIT = f"""
set -e
mount --make-rshared /
for folder in /run /var/log /var/lib/{{kubelet,cni,containerd}}; do mkdir -p $folder; mount -t tmpfs tmpfs $folder; done
ip link set lo up
ip link add lab0 type bridge
ip address add {NODE_ADDRESS}/24 dev lab0
ip link set lab0 up
ip route add {SERVICE_NETWORK} dev lab0
trap "exit 130" INT TERM
"$@" <&0 &
wait $!
"""


def main(command: list[str]) -> int:
    if not command:
        raise SystemExit(__doc__)
    if os.geteuid() != 0:
        raise SystemExit("a real node needs root")
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        raise SystemExit(f"a real node needs {', '.join(missing)}: on Debian, run `make packages`")
    fetch_cluster_tools()
    zoo.fetch()
    interrupt_on_termination()
    with tempfile.TemporaryDirectory(prefix="lab-") as folder:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = {**os.environ, MARKER: "1", "TMPDIR": folder, "PATH": path}
        unshare = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
        with subprocess.Popen([*unshare, "bash", "-c", _INIT, "init", *command], env=env) as sandbox:
            try:
                return sandbox.wait()
            except KeyboardInterrupt:
                # unshare ends after its child, and a PID 1 ends after everything in its namespace.
                for init in Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text().split():
                    os.kill(int(init), signal.SIGTERM)
                return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
