"""`check --images` and `explain --images` read a real registry, and wait for it."""

from pathlib import Path

from lab import image
from lab.image import Image

POD = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers: [{name: web, image: "%s", volumeMounts: [{name: tls, mountPath: /etc/tls}]}]
  volumes: [{name: tls, secret: {secretName: tls, defaultMode: 0644}}]
"""


def test_the_image_proves_a_fix_that_the_manifest_cannot(repository, registry):
    layers = [image.files({"/app": Path("/bin/true")}), image.accounts({"app": [101, 102]})]
    pod = POD % registry.push("check/app:1", Image(layers, user="app", entrypoint=["/app"]))
    repository.write({"pod.yaml": pod})
    flags = ["--images", "--registry-ca", registry.ca]
    assert repository.check("--diff").stdout == ""
    assert "runs as user 101, group 102" in repository.run(repository.binary, "explain", *flags).stdout
    result = repository.check("--fix", *flags)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert repository.files()["pod.yaml"] == pod.replace("0644", "0640") + "  securityContext:\n    fsGroup: 102\n"


def test_an_image_that_cannot_be_read_gets_a_note(repository, registry):
    repository.write({"pod.yaml": POD % f"{registry.address}/check/absent:1"})
    result = repository.check("--images", "--registry-ca", registry.ca)
    assert (result.returncode, "warn[secret-mode]" in result.stdout) == (1, True)
    assert result.stderr.startswith("note: ") and "check/absent:1" in result.stderr
