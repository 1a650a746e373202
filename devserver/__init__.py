"""Starts `hitl serve` and a throwaway PostgreSQL on loopback, for the tests, the benchmarks and chaos."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
