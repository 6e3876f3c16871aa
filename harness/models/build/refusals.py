"""This module refuses the instructions by which a team's build would get round its limits."""

import re
from collections.abc import Iterable

from harness.models.build.dockerfile import Instruction
from harness.support.errors import HarnessError

# Quotes and variables are not allowed, because they could disguise an option.
_SAFE_RUN_FLAG = re.compile(r"""--network=(default|none)|--mount=[^"'\\$]*""")
_MOUNT_TYPE = re.compile(r"[=,]type=([^,]*)", re.IGNORECASE)
_PRIVATE_MOUNTS = {"bind", "tmpfs"}


def refuse_downloads(instructions: Iterable[Instruction]) -> None:
    """Raise if an ADD instruction could name a URL, which Docker fetches even without a network."""
    for instruction in instructions:
        # A URL needs a colon, which a variable or an escape could also supply.
        if instruction.keyword == "ADD" and re.search(r"[:$\\`]", instruction.arguments):
            raise HarnessError(
                f"The Dockerfile's `{instruction.text}` could download a file, and this build has "
                "no network. Use COPY, and list downloads under [[assets]] in the manifest."
            )


def refuse_host_access(instructions: Iterable[Instruction]) -> None:
    """Raise if a RUN instruction asks for anything that the host or other builds also use."""
    for instruction in instructions:
        for flag in instruction.flags if instruction.keyword == "RUN" else ():
            mount_types = {kind.lower() for kind in _MOUNT_TYPE.findall(flag)}
            if "cache" in mount_types:
                raise HarnessError(
                    f"A team's Dockerfile may not use `RUN {flag}`, because all builds on a "
                    "machine share that cache. Remove the option, which only saves time."
                )
            if mount_types - _PRIVATE_MOUNTS or not _SAFE_RUN_FLAG.fullmatch(flag):
                raise HarnessError(
                    f"A team's Dockerfile may not use `RUN {flag}`. It may use --network=none, and "
                    "mounts of type bind or tmpfs that are written without quotes or variables."
                )
