"""A scratch repository in which `volwarden check` runs with the real helm and kustomize."""

import json
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from lab.tools import tool


class Repository:
    def __init__(self, binary, scratch):
        self.binary, self.root, self.programs, self.tmp = binary, scratch / "repo", scratch / "bin", scratch / "tmp"
        for folder in self.root, self.programs, self.tmp:
            folder.mkdir()
        self.env = {"PATH": str(self.programs), "HOME": str(scratch), "TMPDIR": str(self.tmp)}
        self.install("helm", "kustomize")

    def install(self, *programs):
        """Makes these the only programs on the PATH."""
        for link in self.programs.iterdir():
            link.unlink()
        for program in programs:
            (self.programs / program).symlink_to(tool(program))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def copy(self, sample):
        shutil.copytree(Path(__file__).parent / "samples" / sample, self.root, dirs_exist_ok=True)

    def files(self):
        return {str(path.relative_to(self.root)): path.read_text() for path in self.root.rglob("*") if path.is_file()}

    def run(self, *command, stdin="", folder="."):
        return subprocess.run(
            command, cwd=self.root / folder, env=self.env, input=stdin, capture_output=True, text=True, timeout=120
        )

    def check(self, *arguments, **how):
        return self.run(self.binary, "check", *arguments, **how)

    def findings(self, *arguments, **how):
        """Each as its rule, its file and the text of its line."""
        result = self.check("--output=json", *arguments, **how)
        assert result.returncode < 2, result.stderr
        found = json.loads(result.stdout)["findings"]
        return [(finding["rule"], finding["file"], self._line(finding["file"], finding["line"])) for finding in found]

    def _line(self, file, number):
        return number and (self.root / file).read_text().splitlines()[number - 1].strip()


@pytest.fixture
def repository(binary, tmp_path):
    return Repository(binary, tmp_path)
