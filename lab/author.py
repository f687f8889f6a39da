"""The author of a Pod, who knows what its images do and follows a help text to the letter.

The images are those of tests/e2e/help.images.yaml, and the volume that advice speaks of is the Pod's first.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from lab import Json

_USER, _GROUP = 1000, 1100


@dataclass
class Draft:
    """A Pod's spec, and how volwarden is set up to look at it."""

    spec: Json
    reads_images: bool
    known_images: Json = field(default_factory=dict)
    followed: tuple[str, ...] = ()

    @property
    def containers(self) -> list[Json]:
        return [*self.spec.get("initContainers", []), *self.spec["containers"]]

    @property
    def security(self) -> Json:
        security: Json = self.spec.setdefault("securityContext", {})
        return security


@dataclass(frozen=True)
class Reader:
    """What the author knows of a container."""

    container: Json
    switches: bool
    user: int
    group: int

    @staticmethod
    def named(draft: Draft, name: str) -> "Reader":
        [container] = [container for container in draft.containers if container["name"] == name]
        default = 0 if ":root-" in container["image"] else _USER
        user = {**draft.security, **container.get("securityContext", {})}.get("runAsUser", default)
        switches = user == 0 and container["image"].endswith(":root-switches") and "command" not in container
        user = _USER if switches else user
        return Reader(container, switches, user, _GROUP if user == _USER else 0)

    @property
    def runs_ssh(self) -> bool:
        return "ssh-keygen" in self.container.get("command", []) + self.container.get("args", [])


def _set_mode(draft: Draft, _: Reader, mode: str) -> None:
    volume = draft.spec["volumes"][0]
    volume.get("secret", volume.get("configMap"))["defaultMode"] = int(mode, 8)


def _set_fs_group(draft: Draft, reader: Reader, group: str) -> None:
    draft.security["fsGroup"] = int(group) if group.isdigit() else reader.group


def _list_image(draft: Draft, reader: Reader, _: str) -> None:
    draft.known_images[reader.container["image"]] = reader.group if reader.switches else "never"


def _copy(draft: Draft, reader: Reader, _: str) -> None:
    [mount] = [mount for mount in reader.container["volumeMounts"] if mount["name"] == "secret"]
    mount["name"] = "copy"
    copier = {
        "name": "copier",
        "image": f"{reader.container['image'].rpartition(':')[0]}:root-stays",
        "command": ["sh", "-c", f"install -o {reader.user} -m 0600 /from/* /to"],
        "volumeMounts": [{"name": "secret", "mountPath": "/from"}, {"name": "copy", "mountPath": "/to"}],
    }
    draft.spec["initContainers"] = [copier, *draft.spec.get("initContainers", [])]
    draft.spec["volumes"].append({"name": "copy", "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}})


def _chmod_copy(_draft: Draft, reader: Reader, _: str) -> None:
    key = "command" if "command" in reader.container else "args"
    reader.container[key] = ["sh", "-c", f"{' '.join(reader.container[key])} && chmod 0644 /work/*"]


def _forbid_escalation(_draft: Draft, reader: Reader, _: str) -> None:
    reader.container.setdefault("securityContext", {})["allowPrivilegeEscalation"] = False


_STEPS: dict[str, Callable[[Draft, Reader, str], object]] = {
    r"set mode (0\d\d\d)": _set_mode,
    r"(?:fsGroup:|fsGroup to) (\d+|the group that it ends in)": _set_fs_group,
    r"(no fsGroup)$": lambda draft, *_: draft.security.pop("fsGroup", None),
    r"fsGroupChangePolicy: (\w+)": lambda draft, _, policy: draft.security.update(fsGroupChangePolicy=policy),
    r"supplementalGroups: \[(\d+)\]": lambda draft, _, group: draft.security.update(supplementalGroups=[int(group)]),
    r"(allowPrivilegeEscalation: false)": _forbid_escalation,
    r"(have volwarden read the image)": lambda draft, *_: setattr(draft, "reads_images", True),
    r"(list .* fsGroup\.images)": _list_image,
    r"(copy (?:it|the key|the files) to an emptyDir)": _copy,
    r"(chmod the copy)": _chmod_copy,
    r"(use the key as it is)": lambda *_: None,
}

_CONDITIONS: dict[str, Callable[[Reader], bool]] = {
    r"if (it|container \S+) (stays|runs as) root": lambda reader: reader.user == 0,
    r"if it stays another user": lambda reader: reader.user != 0 and not reader.switches,
    r"any other user can": lambda reader: reader.user != 0,
    r"if it never switches": lambda reader: not reader.switches,
    r"if it (does,|switches|reads them after its switch)": lambda reader: reader.switches,
    r"If container \S+ runs one": lambda reader: reader.runs_ssh,
    # The copy is the case's own, the data on its disk is of no account, and no case reads a token.
    r"If it does, chmod|if its data may become group-writable|if it does not,": lambda _: True,
}


def _ways(text: str, reader: Reader) -> list[str]:
    """The parts of a help text that are meant for this reader. Each must do by itself."""
    first, then, rest = text.partition("; then ")
    if then:
        return [f"{before} {after}" for before in _ways(first, reader) or [""] for after in _ways(rest, reader)]
    ways: list[str] = []
    for clause in re.split(r"; |\. Or |, or (?=list )", text):
        answers = [holds(reader) for pattern, holds in _CONDITIONS.items() if re.search(pattern, clause)]
        assert answers or not re.search(r"\b[Ii]f ", clause), f"the author cannot answer {clause!r}"
        applies = not ways if clause.startswith("otherwise") else all(answers)
        if applies and any(re.search(pattern, clause) for pattern in _STEPS):
            ways.append(clause)
    return ways


def follow(draft: Draft, finding: Json) -> list[Draft]:
    """The Pod after each way in which its author could take the finding's help."""
    text = finding["help"]
    if change := re.search(r"-> (0\d\d\d)", finding["message"]):
        text = text.replace("set this mode", f"set mode {change[1]}")
    named = re.search(r'container "(\w+)"', f"{text} {finding['message']}")
    name = named[1] if named else "app"
    results = []
    for way in _ways(text, Reader.named(draft, name)):
        result = copy.deepcopy(draft)
        result.followed += (way,)
        reader = Reader.named(result, name)
        for pattern, step in _STEPS.items():
            if found := re.search(pattern, way):
                step(result, reader, found[1])
        results.append(result)
    assert results, f"no step for container {name!r} of {draft.spec} in: {text}"
    return results
