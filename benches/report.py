"""The results as Markdown tables and an SVG chart."""

import html
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benches import reading, scale, throughput
from benches.load import Sample
from benches.throughput import Row

SAFE = "/mutate/safe"
RATIO, MEMORY = "{:.2f}", "{:.1f} MB"
COLOURS = {"floor": "#9aa5b1", "volwarden": "#1f6feb", "OPA": "#d9822b"}


@dataclass(frozen=True)
class Results:
    machine: str
    rows: list[Row]
    peak_mb: dict[str, float]
    added: dict[str, dict[str, float]]
    images: reading.Result
    at_scale: scale.Result
    growth: dict[str, list[float]]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


@dataclass(frozen=True)
class Goal:
    """The first of `values` is the Envoy Pod's, and the worst decides."""

    name: str
    values: Sequence[float]
    form: str
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        first, least, most = (self.form.format(value) for value in (self.values[0], min(self.values), max(self.values)))
        measured = first if least == most else f"{first} (all: {least} to {most})"
        if self.at_least is not None:
            goal, is_met = f"{self.form.format(self.at_least)} or more", min(self.values) >= self.at_least
        else:
            assert self.at_most is not None
            goal, is_met = f"{self.form.format(self.at_most)} or less", max(self.values) <= self.at_most
        return [self.name, measured, goal, "yes" if is_met else "**no**"]


def _speed_goals(rows: Sequence[Row]) -> list[Goal]:
    forced = [(ours, row) for row in rows for ours in row.volwarden.values()]
    warm = [(row.with_images, row) for row in rows if row.with_images]
    goals = []
    for name, pairs in ("Reviews a core", forced), ("The same with images known", warm):
        goals += [
            Goal(f"{name}, against OPA", [row.opa.cpu_us / ours.cpu_us for ours, row in pairs], "{:.1f}x", at_least=15),
            Goal(
                f"{name}, against the floor",
                [row.floor.cpu_us / ours.cpu_us for ours, row in pairs],
                RATIO,
                at_least=2 / 3,
            ),
        ]
    p99 = [ours.p99_ms / row.opa.p99_ms for ours, row in forced]
    return [*goals, Goal("p99 at 16 connections, against OPA", p99, RATIO, at_most=0.2)]


def _goals(results: Results) -> str:
    of_cel = [added["safe"] / added["cel"] for added in results.added.values()]
    of_echo = [added["safe"] / added["echo"] for added in results.added.values() if "echo" in added]
    images, large = results.images, results.at_scale
    steps = {
        name: max(after / before for before, after in itertools.pairwise(costs))
        for name, costs in results.growth.items()
    }
    goals = [
        *_speed_goals(results.rows),
        Goal("Time added to a Pod's creation, against CEL", of_cel, RATIO, at_most=2 / 3),
        Goal("Time added, against the floor with the same answer", of_echo, RATIO, at_most=1.08),
        Goal("Peak memory, reading no images", [results.peak_mb["volwarden"]], MEMORY, at_most=15),
        Goal(f"Memory with {images.images:,} images known", [images.known_mb], MEMORY, at_most=64),
        Goal(f"Peak memory, then reading one of {images.megabytes:,} MB", [images.peak_mb], MEMORY, at_most=64),
        Goal("p99 during that reading, against before", [images.reading_p99_ms / images.idle_p99_ms], RATIO, at_most=2),
        Goal(
            "Large cluster: speed, against a small one", [large.small.cpu_us / large.large.cpu_us], RATIO, at_least=0.9
        ),
        Goal("Large cluster: peak memory, with a relist", [large.peak_mb], MEMORY, at_most=64),
        Goal("Large cluster: start to ready", [large.ready_seconds], "{:.1f} s", at_most=10),
        *(Goal(f"Ten times the {name}: the worst step", [step], "{:.1f}x", at_most=12) for name, step in steps.items()),
    ]
    return _table(["", "Measured", "Goal", "Met"], (goal.cells() for goal in goals))


def _throughput(rows: Sequence[Row]) -> str:
    """A column for each set of reviews."""

    def cell(sample: Sample | None) -> str:
        return f"{sample.cpu_us:.1f} µs, {sample.per_second:,.0f}/s, {sample.p99_ms:.2f} ms" if sample else ""

    cells = [[f"volwarden `{path}`", *(cell(row.volwarden[path]) for row in rows)] for path in rows[0].volwarden]
    cells += [
        [f"volwarden `{SAFE}`, with images known", *(cell(row.with_images) for row in rows)],
        ["floor", *(cell(row.floor) for row in rows)],
        ["OPA", *(cell(row.opa) for row in rows)],
    ]
    return _table(["", *(row.work for row in rows)], cells)


def markdown(results: Results) -> str:
    columns = {
        "none": "With no admission",
        "safe": "volwarden adds",
        "floor": "The floor adds",
        "echo": "With volwarden's answer, it adds",
        "cel": "CEL adds",
    }
    added = (
        [name, *(f"{times[key]:.0f} µs" if key in times else "" for key in columns)]
        for name, times in results.added.items()
    )
    growth = ([name, *(f"{cost / 1e3:.3f} ms" for cost in costs)] for name, costs in results.growth.items())
    sections = [
        f"Measured on {results.machine}.",
        _goals(results),
        "### On one core",
        "Each cell gives the server's processor time for a review, the reviews a second, and the p99 latency.",
        _throughput(results.rows),
        f"Peak memory: the floor {results.peak_mb['floor']:.1f} MB, and OPA {results.peak_mb['opa']:.1f} MB.",
        "### Through the API server",
        _table(["", *columns.values()], added),
        "### As the Pod grows",
        _table(["Added to the Envoy Pod", *(f"{size:,}" for size in throughput.SIZES)], growth),
    ]
    return "\n\n".join(sections)


def chart(rows: Sequence[Row]) -> str:
    """Bars of reviews for each second of processor time, at `safe`."""
    rates = {
        row.work: {name: 1e6 / sample.cpu_us for name, sample in zip(COLOURS, samples, strict=True)}
        for row in rows
        for samples in [(row.floor, row.volwarden[SAFE], row.opa)]
    }
    unit = 520 / max(rate for group in rates.values() for rate in group.values())
    shapes, y = ['<text x="16" y="26" font-size="15" font-weight="bold">Reviews a second on one core</text>'], 36
    for work, group in rates.items():
        shapes.append(f'<text x="16" y="{y + 16}" font-weight="bold">{html.escape(work)}</text>')
        y += 24
        for name, rate in group.items():
            shapes += [
                f'<text x="96" y="{y + 12}" text-anchor="end">{name}</text>',
                f'<rect x="104" y="{y}" width="{rate * unit:.0f}" height="15" fill="{COLOURS[name]}"/>',
                f'<text x="{110 + rate * unit:.0f}" y="{y + 12}">{rate:,.0f}</text>',
            ]
            y += 19
    size = f'width="700" height="{y + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
