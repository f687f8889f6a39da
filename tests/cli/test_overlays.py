"""`check` judges an overlay as kustomize renders it, and `--fix` edits its sources only where rendering proves it."""

import signal
import subprocess

import pytest
import yaml

from lab.process import eventually
from lab.tools import tool

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: web
          image: web
          securityContext: {runAsUser: 1000, runAsGroup: 1000, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls}
      volumes:
        - name: tls
          secret:
            secretName: tls
            defaultMode: 0644 # for now
"""
FIXED = WEB.replace("0644", "0640") + "      securityContext:\n        fsGroup: 1000\n"
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n"
DISK = (
    PATCH
    + "      containers: [{name: web, volumeMounts: [{name: data, mountPath: /data}]}]\n"
    + "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n"
)
LAYOUT = {
    "base/web.yaml": WEB,
    "base/kustomization.yaml": "resources: [web.yaml]",
    "overlays/dev/kustomization.yaml": "{resources: [../../base], namePrefix: dev-}",
    "overlays/prod/kustomization.yaml": "{resources: [../../base], namespace: prod}",
}


def patched(patch, entry="{path: patch.yaml}"):
    kustomization = f"resources: [../../base]\nnameSuffix: -prod\npatches:\n- {entry}\n"
    return {**LAYOUT, "overlays/prod/patch.yaml": patch, "overlays/prod/kustomization.yaml": kustomization}


@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
def test_a_finding_in_a_base_is_given_once(repository, program):
    repository.install(program)
    repository.write(LAYOUT)
    assert sorted(repository.findings()) == [
        ("fs-group", "base/web.yaml", "spec:"),
        ("secret-mode", "base/web.yaml", "defaultMode: 0644 # for now"),
    ]


NODE = "{name: node, hostPath: {path: /}}"
MOUNT = "{name: node, mountPath: /node}"
MERGE = f"{PATCH}      containers: [{{name: web, volumeMounts: [{MOUNT}]}}]\n      volumes:\n      - {NODE}\n"
OPERATIONS = f"""\
- {{op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {MOUNT}}}
- {{op: add, path: /spec/template/spec/volumes/-, value: {NODE}}}
"""


def inline(patch):
    return "target: {kind: Deployment, name: w.*}\n  patch: |-\n    " + patch.replace("\n", "\n    ")


@pytest.mark.parametrize(
    ("files", "file"),
    [
        (patched(MERGE), "patch.yaml"),
        (patched(OPERATIONS, "{path: patch.yaml, target: {kind: Deployment}}"), "patch.yaml"),
        (patched("", inline(MERGE)), "kustomization.yaml"),
        (patched("", inline(OPERATIONS)), "kustomization.yaml"),
    ],
)
def test_a_finding_points_at_the_patch_that_wrote_the_field(repository, files, file):
    repository.write(files)
    found = {rule: (file, line) for rule, file, line in repository.findings("overlays/prod")}
    assert (found["host-path"][0], NODE in found["host-path"][1]) == (f"overlays/prod/{file}", True)
    assert found["secret-mode"] == ("base/web.yaml", "defaultMode: 0644 # for now")


def test_a_component_is_judged_in_its_overlay(repository):
    component = "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: node.yaml}]}"
    repository.write({**LAYOUT, "node/node.yaml": MERGE, "node/kustomization.yaml": component})
    assert "no overlay uses" in repository.check().stderr
    repository.write({"overlays/dev/kustomization.yaml": "{resources: [../../base], components: [../../node]}"})
    assert ("host-path", "node/node.yaml", f"- {NODE}") in repository.findings("node/node.yaml")


def test_what_an_overlay_mends_is_no_finding(repository):
    mended = PATCH + "      securityContext: {fsGroup: 1000}\n      volumes: [{name: tls, secret: {defaultMode: 0640}}]"
    repository.write(patched(mended))
    assert repository.findings("overlays/prod") == repository.findings("overlays/prod/patch.yaml") == []


@pytest.mark.parametrize("path", [".", "base", "base/web.yaml", "overlays/prod"])
def test_fix_edits_a_base_that_all_overlays_need_edited(repository, path):
    repository.write(LAYOUT)
    diff = repository.check("--diff", path)
    assert (diff.stdout.startswith("--- a/base/web.yaml\n"), repository.files()) == (True, LAYOUT)
    result = repository.check("--fix", path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Fixed 2 findings in 1 file." in result.stdout
    assert repository.files() == {**LAYOUT, "base/web.yaml": FIXED}
    assert list(repository.tmp.iterdir()) == []


@pytest.mark.parametrize(("folder", "path"), [(".", "."), (".", "overlays/dev"), ("base", "web.yaml"), ("base", ".")])
def test_fix_leaves_a_base_to_which_an_overlay_adds_a_disk(repository, folder, path):
    repository.write(patched(DISK))
    result = repository.check("--fix", path, folder=folder)
    assert "web.yaml:1:1: not fixed, and left as it is: " in result.stderr and "overlays/prod" in result.stderr
    assert (result.returncode, repository.files()) == (1, patched(DISK))


def test_one_refusal_holds_no_other_workload_back(repository):
    other = WEB.replace("{name: web}", "{name: other}")
    repository.write({**patched(DISK), "base/web.yaml": f"{WEB}---\n{other}"})
    repository.check("--fix")
    assert repository.files()["base/web.yaml"] == f"{WEB}---\n{FIXED.replace('{name: web}', '{name: other}')}"


def test_an_overlay_that_cannot_be_rendered_is_an_error_and_protects_its_base(repository):
    files = {**LAYOUT, "overlays/prod/kustomization.yaml": "resources: [../../base\n"}
    repository.write(files)
    result = repository.check("--fix")
    assert "error: overlays/prod: `kustomize build` failed: " in result.stderr
    assert (result.returncode, repository.files()) == (2, files)

    repository.install()
    result = repository.check("--fix", "base/web.yaml")
    assert "neither kustomize nor kubectl is on the PATH" in result.stderr
    assert (result.returncode, repository.files()) == (2, files)


@pytest.mark.parametrize("path", [".", "prod/exporter.yaml"])
def test_a_patch_is_not_taken_for_a_whole_pod(repository, path):
    repository.copy("kustomize-fsgroup")
    repository.check("--fix", path)
    pod = yaml.safe_load(repository.run("kustomize", "build", "prod").stdout)["spec"]["template"]["spec"]
    assert (pod["securityContext"], pod["volumes"][0]["secret"]["defaultMode"]) == ({"fsGroup": 999}, 0o640)


def test_a_patch_that_is_commented_out_is_left_too(repository):
    repository.copy("kustomize-fsgroup")
    repository.write({"prod/kustomization.yaml": "resources: [../base]\n# patches: [{path: exporter.yaml}]\n"})
    before = repository.files()
    assert "exporter.yaml:1:1: not fixed" in repository.check("--fix", "--unsafe-fixes", "prod/exporter.yaml").stderr
    assert repository.files() == before


@pytest.mark.parametrize("path", [".", "prod/memory.yaml"])
def test_a_bound_operator_keeps_its_token(repository, path):
    repository.copy("kustomize-token")
    before = repository.files()
    assert repository.check("--fix", "--unsafe-fixes", "--level=strict", path).returncode == 0
    assert repository.files() == before


def test_a_merge_keeps_the_names_that_kustomize_rewrites(repository):
    web = FIXED.replace("defaultMode: 0640 # for now", "items: [{key: a, path: a}]\n            defaultMode: 0640")
    web = web.replace("/etc/tls}\n", "/etc/tls}\n            - {name: ca, mountPath: /etc/tls}\n")
    ca = "        - {name: ca, secret: {secretName: ca, defaultMode: 0640, items: [{key: b, path: b}]}}\n"
    generators = "secretGenerator: [{name: tls, literals: [a=1]}, {name: ca, literals: [b=2]}]\n"
    generators += "generatorOptions: {immutable: true}\n"
    repository.write({"web.yaml": web.replace("      volumes:\n", f"      volumes:\n{ca}")})
    repository.write({"kustomization.yaml": f"resources: [web.yaml]\nnamePrefix: shop-\n{generators}"})
    result = repository.check("--fix")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    [volume] = yaml.safe_load(repository.files()["web.yaml"])["spec"]["template"]["spec"]["volumes"]
    assert sorted(source["secret"]["name"] for source in volume["projected"]["sources"]) == ["ca", "tls"]


def test_an_interrupt_during_the_proof_leaves_nothing(repository, tmp_path):
    repository.write(LAYOUT)
    repository.install()
    started, go = tmp_path / "started", tmp_path / "go"
    wait = f"case $2 in {repository.tmp}/*) : >{started}; while [ ! -e {go} ]; do /bin/sleep 0.01; done; esac"
    (repository.programs / "kustomize").write_text(f'#!/bin/sh\n{wait}\nexec {tool("kustomize")} "$@"\n')
    (repository.programs / "kustomize").chmod(0o755)
    with subprocess.Popen([repository.binary, "check", "--fix"], cwd=repository.root, env=repository.env) as process:
        try:
            eventually(started.exists)
            assert list(repository.tmp.iterdir())
            process.terminate()
        finally:
            go.touch()
    assert (process.returncode, repository.files(), list(repository.tmp.iterdir())) == (-signal.SIGTERM, LAYOUT, [])
