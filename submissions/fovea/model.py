"""Fovea predicts fixation densities on photographs and charts. docs/fovea.md is its model card."""

from fovea import Fovea


class Model(Fovea):
    """The whole network is in the shared modules, because `seeker` builds on it too."""
