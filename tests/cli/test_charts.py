"""`check` renders charts with helm, and points at their templates."""

import os
import shutil

import pytest
import yaml

from lab import ROOT
from lab.tools import tool

TEMPLATE = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: web
          image: web
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls}
            {{- range .Values.extraVolumes }}
            - {name: {{ .name }}, mountPath: /mnt/{{ .name }}}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: tls
            defaultMode: {{ .Values.mode }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 4 }}
        {{- end }}
"""
OPEN = ("secret-mode", "charts/web/templates/pod.yaml", "defaultMode: {{ .Values.mode }}")


def chart(folder, mode="0644", name="web"):
    return {
        f"{folder}/Chart.yaml": f"{{apiVersion: v2, name: {name}, version: 1.0.0}}",
        f"{folder}/values.yaml": f"mode: {mode}\n",
        f"{folder}/templates/pod.yaml": TEMPLATE,
    }


def test_a_finding_points_at_the_line_of_the_template(repository):
    repository.write(chart("charts/web"))
    repository.write({"node.yaml": "{mode: 0640, extraVolumes: [{name: node, hostPath: {path: /}}]}"})
    assert repository.findings("charts/web") == [OPEN]
    assert repository.findings("charts/web", "--values", "node.yaml") == [
        ("host-path", "charts/web/templates/pod.yaml", "{{- toYaml . | nindent 4 }}")
    ]


@pytest.mark.parametrize("path", ["charts/web/values.yaml", "charts/web/templates/pod.yaml", "charts/web/templates"])
def test_any_part_of_a_chart_stands_for_the_chart(repository, path):
    repository.write(chart("charts/web"))
    assert repository.findings(path) == [OPEN]


def test_a_further_values_file_is_used_when_it_is_named(repository):
    repository.write({**chart("charts/web", mode="0640"), "charts/web/values-dev.yaml": "mode: 0644"})
    assert repository.findings() == []
    assert repository.findings("charts/web/values-dev.yaml", "charts/web/values.yaml") == [OPEN]


def test_a_monorepo_is_one_command(repository):
    pod = (ROOT / "tests/cli/worker.yaml").read_text()
    repository.write({**chart("charts/web"), **chart("charts/web/charts/db", name="db"), "plain/worker.yaml": pod})
    repository.write({"lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0, type: library}"})
    repository.write({"base/worker.yaml": pod, "base/kustomization.yaml": "resources: [worker.yaml]"})
    repository.write({f"{name}/kustomization.yaml": f"{{resources: [../base], namePrefix: {name}}}" for name in "ab"})
    assert sorted(file for _, file, _ in repository.findings()) == [
        "base/worker.yaml",
        "charts/web/charts/db/templates/pod.yaml",
        "charts/web/templates/pod.yaml",
        "plain/worker.yaml",
    ]
    assert "Checked 5 workloads in 1 file, 1 chart and 2 overlays" in repository.check().stdout


def test_piped_output_is_traced_by_its_source_lines(repository):
    repository.write(chart("charts/web", name="shop"))
    rendered = repository.run("helm", "template", "charts/web").stdout
    assert repository.findings("-", stdin=rendered) == [OPEN]
    shutil.rmtree(repository.root / "charts")
    assert repository.findings("-", stdin=rendered) == [("secret-mode", "shop/templates/pod.yaml", None)]


def test_a_repeated_key_is_given_with_the_templates_lines(repository):
    repository.write(chart("web", mode="0640"))
    repository.write({"web/templates/pod.yaml": TEMPLATE + "      volumes: []\n"})
    said = [line for line in repository.check().stdout.splitlines() if "[mount-spec]" in line]
    assert any("17" in line and "25" in line for line in said), said


def test_a_missing_helm_and_a_failed_render_are_errors_that_hide_nothing_else(repository):
    repository.write({**chart("a"), **chart("b"), "b/templates/bad.yaml": '{{ required "set host" .Values.host }}'})
    result = repository.check()
    assert result.returncode == 2
    assert result.stderr.startswith("error: b: `helm template` failed: ") and "set host" in result.stderr
    assert "a/templates/pod.yaml" in result.stdout

    repository.install()
    result = repository.check()
    assert (result.returncode, result.stderr) == (
        2,
        "error: a: cannot be rendered, nor can 1 more: helm is not on the PATH\n",
    )


def test_values_that_cannot_be_used_are_an_error(repository):
    repository.write({**chart("web"), "plain/a.yaml": "a: 1"})
    for arguments, said in (["--values=absent.yaml"], "absent.yaml"), (["plain", "--values=plain/a.yaml"], "Chart"):
        result = repository.check(*arguments)
        assert (result.returncode, said in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("path", [".", "templates/pod.yaml"])
def test_fix_leaves_a_template_that_is_good_yaml(repository, path):
    repository.copy("helm-template")
    repository.write({"values.yaml": "{image: app, account: other}"})
    before = repository.files()
    result = repository.check("--fix", "--unsafe-fixes", "--level=strict", path)
    assert "token-automount" in result.stdout
    assert "not fixed, and left as it is: a chart's template" in result.stderr
    assert repository.files() == before


def test_the_hook_notices_values_and_passes_over_other_tools_files(repository):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    # All but the build, which tests/install covers.
    config = {"repos": [{"repo": "local", "hooks": [{**hook, "language": "system"}]}]}
    repository.write({**chart("charts/web", mode="0640"), ".pre-commit-config.yaml": yaml.safe_dump(config)})
    (repository.programs / "volwarden").symlink_to(repository.binary)
    repository.env["PATH"] += os.pathsep + os.environ["PATH"]

    def commit(files):
        repository.write(files)
        repository.run("git", "add", ".").check_returncode()
        result = repository.run(tool("pre-commit"), "run")
        repository.run("git", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-m", "a").check_returncode()
        return result

    repository.run("git", "init").check_returncode()
    for files in {}, {"empty.yaml": "", "roles/templates/pod.yaml": "apiVersion: v1\n{% if a %}\n"}:
        result = commit(files)
        assert (result.returncode, "Passed" in result.stdout) == (0, True), result.stdout
    result = commit({"charts/web/values.yaml": "mode: 0644\n"})
    assert (result.returncode, "charts/web/templates/pod.yaml:21" in result.stdout) == (1, True), result.stdout
