"""Compiles the numerical loops ahead of their first use: `python -m harness.precompile`."""

from harness.pipeline.compiling_steps import compiling_steps


def precompile() -> None:
    """Compile every numerical loop that has not been compiled on this machine."""
    list(compiling_steps())


if __name__ == "__main__":
    precompile()
