"""Throwaway Kubernetes clusters for the demo, the tests and the benchmarks. See docs/development.md."""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

Json = dict[str, Any]
