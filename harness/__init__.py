"""A benchmark for models that predict where people look."""

__version__ = "0.1.0"
