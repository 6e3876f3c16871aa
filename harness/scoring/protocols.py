"""Looking up the metrics of a protocol."""

from collections.abc import Iterable

import harness.scoring.metrics  # noqa: F401  (Importing the metrics registers them.)
from harness.core.choices import Output, ProtocolName
from harness.core.records import MetricKey
from harness.scoring.registry import REGISTERED, Metric
from harness.support.errors import HarnessError


def metrics_of(protocol: ProtocolName) -> list[Metric]:
    """Return all of a protocol's metrics, in the order of a leaderboard's columns."""
    return [metric for metric in REGISTERED if protocol in metric.protocols]


def find_metric(protocol: ProtocolName, name: str) -> Metric:
    """Return the protocol's metric of this name, or raise with the names that it has."""
    metrics = {metric.name: metric for metric in metrics_of(protocol)}
    if name not in metrics:
        raise HarnessError(f"The {protocol} protocol has no {name!r}. It has {', '.join(metrics)}.")
    return metrics[name]


def named_metrics(protocol: ProtocolName, names: str) -> list[Metric]:
    """Return the metrics in a list such as "nss,cc". An empty list gives none."""
    return [
        find_metric(protocol, name)
        for name in dict.fromkeys(names.lower().replace(",", " ").split())
    ]


def choose_metrics(
    protocol: ProtocolName, output: Output, names: Iterable[str] | None = None
) -> list[Metric]:
    """Return the named metrics or, without names, all that can score this kind of output."""
    if names is None:
        return [metric for metric in metrics_of(protocol) if _can_score(metric, output)]
    metrics = [find_metric(protocol, name) for name in dict.fromkeys(names)]
    for metric in metrics:
        if not _can_score(metric, output):
            raise HarnessError(
                f"{metric.name} is for log densities only. Declare the output as log-density."
            )
    return metrics


def recorded_metrics(output: Output) -> dict[MetricKey, Metric]:
    """Return the metrics that a workspace records for this kind of output, under each protocol."""
    return {
        (protocol, metric.name): metric
        for protocol in ProtocolName
        for metric in choose_metrics(protocol, output)
    }


def all_metrics(output: Output) -> list[Metric]:
    """Return every metric that can score this kind of output. A shared metric is listed once."""
    return [metric for metric in REGISTERED if _can_score(metric, output)]


def _can_score(metric: Metric, output: Output) -> bool:
    return output is Output.LOG_DENSITY or not metric.needs_log_density
