"""Benchmark suites. A regular package, as Opacus installs another one of this name."""
