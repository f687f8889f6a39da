"""The results as Markdown tables and an SVG chart."""

import html
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benches import scale, throughput
from benches.throughput import Row

SAFE = "/mutate/safe"
COLOURS = {"floor": "#9aa5b1", "volwarden": "#1f6feb", "OPA": "#d9822b"}


@dataclass(frozen=True)
class Results:
    machine: str
    rows: list[Row]
    peak_mb: dict[str, float]
    added: dict[str, dict[str, float]]
    at_scale: scale.Result
    growth: dict[str, list[float]]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def _spread(values: Sequence[float], form: str) -> str:
    """The first value, which is the Envoy Pod's at `safe`, and the range over all the work."""
    return f"{form.format(values[0])} (all: {form.format(min(values))} to {form.format(max(values))})"


def _goals(results: Results) -> str:
    pairs = [(ours, row) for row in results.rows for ours in row.volwarden.values()]
    over_opa = [row.opa.cpu_us / ours.cpu_us for ours, row in pairs]
    of_floor = [row.floor.cpu_us / ours.cpu_us for ours, row in pairs]
    p99 = [ours.p99_ms / row.opa.p99_ms for ours, row in pairs]
    of_cel = [added["safe"] / added["cel"] for added in results.added.values()]
    over_floor = [added["safe"] / added["floor"] for added in results.added.values()]
    [over_echo] = [added["safe"] / added["echo"] for added in results.added.values() if "echo" in added]
    peak, large = results.peak_mb, results.at_scale
    kept = large.small.cpu_us / large.large.cpu_us
    step = max(after / before for costs in results.growth.values() for before, after in itertools.pairwise(costs))
    others = f"floor {peak['floor']:.1f}, OPA {peak['opa']:.1f}"
    goals = [
        ("Reviews a core, against OPA", _spread(over_opa, "{:.1f}x"), "10x", min(over_opa) >= 10),
        ("Reviews a core, against the floor", _spread(of_floor, "{:.2f}"), "0.50", min(of_floor) >= 0.5),
        ("Time added to a Pod's creation, against CEL", _spread(of_cel, "{:.2f}"), "0.67", max(of_cel) <= 2 / 3),
        (
            "Time added, against the floor with a small patch",
            _spread(over_floor, "{:.2f}"),
            "1.20",
            max(over_floor) <= 1.2,
        ),
        ("Time added, against the floor with the same patch", f"{over_echo:.2f}", "1.20", over_echo <= 1.2),
        ("p99 at 16 connections, against OPA", _spread(p99, "{:.3f}"), "0.200", max(p99) <= 0.2),
        ("Peak memory under that load", f"{peak['volwarden']:.1f} MB ({others})", "20 MB", peak["volwarden"] <= 20),
        ("Large cluster: speed, against a small one", f"{kept:.2f}", "0.90", kept >= 0.9),
        ("Large cluster: peak memory, with a relist", f"{large.peak_mb:.1f} MB", "256 MiB", large.peak_mb <= 268),
        ("Large cluster: start to ready", f"{large.ready_seconds:.1f} s", "10 s", large.ready_seconds <= 10),
        ("A Pod ten times the size: the worst step", f"{step:.1f}x the time", "about 10x (15x at most)", step <= 15),
    ]
    return _table(["", "Measured", "Goal", "Met"], ([*cells, "yes" if met else "**no**"] for *cells, met in goals))


def _throughput(rows: Sequence[Row]) -> str:
    """A column for each set of reviews."""
    servers = {f"volwarden `{path}`": [row.volwarden[path] for row in rows] for path in throughput.PATHS}
    servers |= {"floor": [row.floor for row in rows], "OPA": [row.opa for row in rows]}
    cells = (
        [name, *(f"{s.cpu_us:.1f} µs, {s.per_second:,.0f}/s, {s.p99_ms:.2f} ms" for s in samples)]
        for name, samples in servers.items()
    )
    return _table(["", *(row.work for row in rows)], cells)


def markdown(results: Results) -> str:
    columns = {
        "none": "With no admission",
        "safe": "volwarden adds",
        "floor": "The floor adds",
        "echo": "With volwarden's patch, it adds",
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
