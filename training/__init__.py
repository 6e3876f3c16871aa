"""These scripts fit the built-in models' weights, from the folders of `harness dataset export`."""

import sys

from harness.support import resources

# A model's modules import each other by their bare names, as they do in its container.
sys.path += [str(resources.SHARED_CODE), str(resources.SUBMISSIONS / "seeker")]
