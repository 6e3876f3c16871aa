"""Run the speed benchmarks, and print a table for each group: `make bench ARGS="GROUP..."`."""

import argparse
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import (
    commands,
    densities,
    gpu,
    growth,
    looking,
    models,
    scale,
    scoring,
    transport,
    triangles,
)
from benchmarks.inputs import Inputs
from benchmarks.measuring import print_measurements
from harness.core.choices import Format
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease

GROUPS = {
    "scoring": scoring.against_pysaliency,
    "cores": scoring.on_two_cores,
    "loop": scoring.one_map_at_a_time,
    "densities": densities.log_densities,
    "references": densities.reference_rows,
    "sizes": densities.many_sizes,
    "emd": transport.against_pot,
    "models": models.on_the_cpu,
    "cuda": gpu.if_there_is_a_gpu,
    "triangles": triangles.fitting,
    "commands": commands.whole_commands,
    "look": looking.charts,
    "compiling": commands.first_score,
    "images": scale.many_images,
    "import": scale.many_fixations,
    "results": scale.many_results,
    "site": scale.many_sets,
    "growth": growth.tenfold_inputs,
}
DEFAULT_DATA_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"


def main() -> None:
    """Run the groups that the command line names, or all of them."""
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    group_names = ", ".join(GROUPS)
    parser.add_argument("groups", nargs="*", help=f"Run only these groups: any of {group_names}.")
    parser.add_argument(
        "--data",
        type=Path,
        default=DEFAULT_DATA_FOLDER,
        help="Read the published osie/ and stockchart/ from this folder instead of downloading.",
    )
    parser.add_argument("--format", type=Format, default=Format.TABLE, help="Print in this format.")
    options = parser.parse_args()
    for group in options.groups:
        if group not in GROUPS:
            parser.error(f"There is no group {group}. Choose from {group_names}.")
    threadpool_limits(1)
    for group in options.groups or GROUPS:
        with lease(resources.cache("scratch")) as scratch:
            print_measurements(GROUPS[group](Inputs(options.data, scratch)), group, options.format)


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"Error: {error}")
