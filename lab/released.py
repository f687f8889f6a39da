"""The last release, rebuilt from git history for the upgrade test. `python -m lab.released` builds it, once."""

import shutil
import tempfile
from pathlib import Path

from lab import ROOT
from lab.process import run

COMMIT = "b7abaab"
_FOLDER = ROOT / "target/released" / COMMIT
BINARY = _FOLDER / "volwarden"
CHART = _FOLDER / "charts/volwarden"
POLICY = _FOLDER / "examples/policy.yaml"


def _check_out(folder: Path, *paths: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile() as archive:
        run("git", "-C", ROOT, "archive", f"--output={archive.name}", COMMIT, *paths)
        run("tar", "-C", folder, "-xf", archive.name)


def build() -> None:
    """A debug build on today's dependencies, which are compiled already, so that only its own code takes time."""
    _check_out(_FOLDER, "src", "charts", "examples")
    # Under another name, it takes the place of nothing in target/.
    manifest = (ROOT / "Cargo.toml").read_text().replace('name = "volwarden"', 'name = "volwarden-released"', 1)
    (_FOLDER / "Cargo.toml").write_text(manifest + '\n[lib]\nname = "volwarden"\n')
    shutil.copy(ROOT / "Cargo.lock", _FOLDER)
    where = f"--manifest-path={_FOLDER / 'Cargo.toml'}", f"--target-dir={ROOT / 'target'}"
    run("cargo", "build", "--offline", "--bin=volwarden-released", *where, timeout=1800)
    shutil.move(ROOT / "target/debug/volwarden-released", BINARY)


if __name__ == "__main__":
    if not BINARY.exists():
        build()
