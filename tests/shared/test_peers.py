"""volwarden agrees with the verdicts of Pod Security Admission, Gatekeeper and Kyverno on their own test manifests.

docs/peers.md gives the same mapping in words.
"""

import csv
import json

import yaml

from lab.process import run

RESTRICTED = "configMap csi downwardAPI emptyDir ephemeral persistentVolumeClaim projected secret".split()
SOCKETS = {
    "docker": "/var/run/docker.sock",
    "containerd": "/run/containerd/containerd.sock",
    "crio": "/run/crio/crio.sock",
}

# The rows on which volwarden gives the other verdict. Each is checked to still do so.
DIFFERENCES = {
    ("gatekeeper/fsgroup-example-disallowed.yaml", '{"ranges":[],"rule":"MustRunAs"}'): (
        "an empty list of ranges means any group; volwarden has no setting that refuses every Pod"
    ),
    ("gatekeeper/fsgroup-example-allowed.yaml", '{"ranges":[],"rule":"MustRunAs"}'): (
        "as above; nor does volwarden demand an fsGroup that no reader needs, since one rewrites disks"
    ),
    (
        "gatekeeper/flexvolume-drivers-example-disallowed.yaml",
        '{"allowedFlexVolumes":[{"driver":"example/lvm"},{"driver":"example/cifs"}]}',
    ): ("no equivalent: flexVolume is deprecated, and is allowed or refused as a whole type"),
    ("gatekeeper/automount-serviceaccount-token-example-disallowed.yaml", "-"): (
        "on purpose: a Pod that asks for its token keeps it"
    ),
    ("kyverno/restrict-automount-sa-token-mydeploy.yaml", "-"): "on purpose: a Pod that asks for its token keeps it",
}


def equivalent(rule, parameters):
    """volwarden's rule, and the policy under which it does the peer's job."""
    match rule.split("/")[1:]:
        case ["hostPathVolumes" | "disallow-host-path"]:
            return "host-path", {}
        case ["host-filesystem"]:
            entries = parameters.get("allowedHostPaths", [])
            return "host-path", {
                "hostPaths": [{"prefix": it["pathPrefix"], "readOnly": it["readOnly"]} for it in entries]
            }
        case ["ensure-readonly-hostpath"]:
            return "host-path", {"hostPaths": [{"prefix": "/", "readOnly": True}]}
        case ["limit-hostpath-vols"]:
            return "host-path", {"hostPaths": [{"prefix": "/data"}]}
        case ["disallow-cri-sock-mount", check]:
            # A deny-list of one socket, as an allow-list of all else that these manifests mount.
            others = [path for name, path in SOCKETS.items() if name not in check]
            return "host-path", {"hostPaths": [{"prefix": path} for path in ["/data", *others]]}
        case ["restrictedVolumes"]:
            return "volume-type", {"volumeTypes": [*RESTRICTED, "image"]}
        case ["restrict-volume-types"]:
            return "volume-type", {"volumeTypes": RESTRICTED}
        case ["volumes"]:
            return "volume-type", {"volumeTypes": parameters["volumes"]}
        case ["flexvolume-drivers"]:
            return "volume-type", {}
        case ["fsgroup"]:
            return "fs-group", {"fsGroup": {"ranges": parameters["ranges"] if "rule" in parameters else []}}
        case ["require-non-root-groups", "check-fsgroup"]:
            return "fs-group", {"fsGroup": {"ranges": [{"min": 1, "max": 2**31 - 1}]}}
        case ["automount-serviceaccount-token" | "restrict-automount-sa-token"]:
            return "token-automount", {"rules": {"token-automount": "deny"}}
    raise AssertionError(f"{rule} has no mapping")


def verdict(binary, folder, row, policy_file):
    rule, policy = equivalent(row["rule"], {} if row["parameters"] == "-" else json.loads(row["parameters"]))
    policy_file.write_text(yaml.safe_dump(policy))
    result = run(
        binary, "check", "--level=strict", "--output=json", f"--policy={policy_file}", folder / row["file"], check=False
    )
    assert result.returncode < 2, result.stderr
    findings = json.loads(result.stdout)["findings"]
    return "fail" if any(it["rule"] == rule and it["action"] == "deny" for it in findings) else "pass"


def test_every_verdict_agrees_or_has_its_reason(binary, shared, tmp_path):
    folder = shared / "peer-tests"
    rows = list(
        csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    )
    differing = [row for row in rows if verdict(binary, folder, row, tmp_path / "policy.yaml") != row["verdict"]]
    assert {(row["file"], row["parameters"]) for row in differing} == DIFFERENCES.keys()
    print(f"\n{len(rows) - len(differing)} of {len(rows)} verdicts agree")
    print(*(f"{file} {parameters}: {reason}" for (file, parameters), reason in DIFFERENCES.items()), sep="\n")
    assert len(rows) > 100
