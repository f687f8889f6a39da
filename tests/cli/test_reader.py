"""volwarden reads YAML and JSON as kubectl does."""

from lab import ROOT
from lab.reading import read, read_by_kubectl

HEAD = "apiVersion: lab.test/v1\nkind: Sample\nmetadata: {name: a}\n"
AS_JSON = '{"apiVersion": "lab.test/v1", "kind": "Sample", "metadata": {"name": "a"}, "v": %s}'
SAMPLES = {
    "numbers": HEAD
    + "v: [0644, 0o644, 0x1a4, 1_0, 0b11, -0644, 089, 1e3, 420.0, .5, 1., +1, 1:30, 2001-01-01, _1, 1e999]",
    "words": HEAD + "v: [yes, y, N, On, oFF, ~, Null, =, <<, '', +, -a]",
    "tags": HEAD + 'v: [!!str 1, !!int "0644", !own 1, ! 1, !!float 1, !!binary aGk=, !!bool "yes"]',
    "keys": HEAD + "v: {1: a, yes: b, 0644: c, 1.5: d, a: {x: 1}, a: {z: 2}}",
    "merges": HEAD + "w: &w {a: 1, b: 1}\nx: &x {a: 3}\nv: [{a: 2, <<: *w}, {<<: *w, a: 2}, {<<: [*w, *x]}, {'<<': 1}]",
    "scalars": HEAD + 'a: "it\\\'s"#c\nb: [1,\n2]#c\nc: >-\n  x\n\n  y\nd:\t1\ne: |\n  no line end',
    "documents": f"\ufeff---\n# none\n---\n{HEAD}--- # next\n\ufeff{HEAD}...\n{HEAD}".replace("\n", "\r\n"),
    "stream": AS_JSON % '"\\ud83d\\ude00\\/"' + AS_JSON % '{"a": 1, "a": 420.0}',
    "json-then-yaml": AS_JSON % 1 + "\n---\n" + AS_JSON % "0644",
    "list": "apiVersion: v1\nkind: List\nitems:\n- " + AS_JSON % 1,
}


def test_every_value_is_read_as_kubectl_reads_it(tmp_path):
    for name, text in SAMPLES.items():
        (tmp_path / f"{name}.yaml").write_bytes(text.encode())
    (tmp_path / "utf-16.yaml").write_bytes(f"{HEAD}v: é\n---\n{HEAD}".encode("utf-16"))
    (tmp_path / "latin-1.yaml").write_bytes(f"{HEAD}v: é\n".encode("latin-1"))
    paths = [*sorted(tmp_path.iterdir()), ROOT / "examples/envoy-sidecar.yaml"]
    ours = read(*paths)
    assert len(ours) > len(paths)
    assert ours == read_by_kubectl(*paths)
