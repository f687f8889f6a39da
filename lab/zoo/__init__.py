"""Images of real programs, started as public images start them. images.yaml says how one is written.

A test adds its own in a file named NAME.images.yaml under tests/. `python -m lab.zoo` fills the cache for all of them.
"""

import functools
from pathlib import Path

import yaml

from lab import ROOT, Json, image
from lab.image import Image, Layer
from lab.registry import Registry
from lab.tools import tool
from lab.zoo import debian

IMAGES = Path(__file__).with_name("images.yaml")
CASES = Path(__file__).with_name("cases.yaml")


def recipes(file: Path = IMAGES) -> dict[str, Json]:
    return dict(yaml.safe_load(file.read_text()))


def _package_lists(recipe: Json) -> list[debian.Packages]:
    return [debian.BASE, *map(tuple, recipe.get("packages", []))]


@functools.cache
def _program_layer(name: str) -> Layer:
    """A program from conda-forge, which looks for its libraries in ../lib."""
    program = tool(name)
    prefix = program.parent.parent
    own = [Path(path) for path in image.libraries(program) if Path(path).is_relative_to(prefix)]
    return image.files({f"/usr/local/{path.relative_to(prefix)}": path for path in [program, *own]})


def _assemble(recipe: Json) -> Image:
    layers = [
        *map(debian.layer, _package_lists(recipe)),
        *map(_program_layer, recipe.get("programs", [])),
        image.accounts(recipe.get("accounts", {})),
        *map(image.files, recipe.get("layers", [])),
    ]
    start = {key: recipe[key] for key in ("entrypoint", "cmd", "env", "workdir") if key in recipe}
    return Image(layers, str(recipe.get("user", "")), **start)


def push(registry: Registry, file: Path = IMAGES) -> None:
    for name, recipe in recipes(file).items():
        registry.push(name, _assemble(recipe))


def fetch() -> None:
    """Get all that the images need, ahead of going where there is no network."""
    files = [IMAGES, *ROOT.glob("tests/**/*.images.yaml")]
    every = [recipe for file in files for recipe in recipes(file).values()]
    debian.build(packages for recipe in every for packages in _package_lists(recipe))
    for recipe in every:
        for program in recipe.get("programs", []):
            tool(program)
