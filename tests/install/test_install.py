"""`cargo install` gives a program that needs nothing from the checkout. `make test-install` runs this."""

import json
import tomllib

import pytest

from lab import ROOT, webhook
from lab.process import run


def from_crate(folder):
    run("cargo", "package", "--locked", "--allow-dirty", "--no-verify", "--target-dir", folder)
    [crate] = folder.glob("package/*.crate")
    run("tar", "--extract", "--file", crate, "--directory", folder)
    return ["--path", folder / crate.stem]


def from_git(_):
    return ["--git", ROOT.as_uri(), "volwarden"]


@pytest.mark.parametrize("source", [from_crate, from_git])
def test_the_installed_program_checks_and_serves(source, cluster, tmp_path, monkeypatch):
    # A debug build into the project's own build folder, which has the dependencies compiled already.
    metadata = json.loads(run("cargo", "metadata", "--format-version=1", "--no-deps").stdout)
    origin = source(tmp_path)
    monkeypatch.setenv("CARGO_BUILD_BUILD_DIR", metadata["build_directory"])
    run("cargo", "install", "--locked", "--debug", "--target-dir", tmp_path, "--root", tmp_path, *origin, timeout=1200)
    program = tmp_path / "bin/volwarden"
    manifest, review = ((ROOT / f"examples/envoy-sidecar.{ending}").read_text() for ending in ("yaml", "review.json"))
    monkeypatch.chdir(tmp_path)

    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    assert run(program, "--version").stdout == f"volwarden {version}\n"
    checked = run(program, "check", "--level=strict", "-", stdin=manifest, check=False)
    assert (checked.returncode, "fix[secret-mode]" in checked.stdout) == (1, True)
    with webhook.serve(cluster, program=[program]) as server:
        status, answer = server.post("/mutate/strict", review.encode())
    assert (status, json.loads(answer)["response"]["patchType"]) == (200, "JSONPatch")
