"""This module checks the findings of Haass, Wilson, Matzen and Divis (2016) on a pair of sets.

A finding is a few statements about single models or metrics, each of which is true or false. As in
the paper, a difference counts if its p-value is below 0.05 without any adjustment.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.stats.deltas import Delta
from harness.stats.significance import ALPHA

ITTI, BMS, EDN = "itti", "bms", "edn-2014"
PAPER_MODELS = (ITTI, BMS, EDN)
"""The paper used eDN with its authors' coefficients, which is `edn-2014`."""
LOSING_METRICS = {"nss": "NSS", "auc_judd": "AUC-Judd", "auc_borji": "AUC-Borji", "emd": "EMD"}
"""The metrics by which the paper found all three models worse on visualizations."""


class Verdict(NamedTuple):
    """This says how much of one finding holds on one pair of data sets."""

    finding: str
    true_statements: int
    statements: int


def check_findings(deltas: Sequence[Delta]) -> list[Verdict]:
    """Return a verdict on each of the paper's findings, or none if one of its models is missing."""
    if not set(PAPER_MODELS) <= {delta.model for delta in deltas}:
        return []
    by_key = {(delta.model, delta.metric): delta for delta in deltas}

    def change(model: str, metric: str) -> int:
        """Return 1 if the model is better on visualizations, -1 if it is worse, and else 0."""
        delta = by_key.get((model, metric))
        if delta is None or not delta.p < ALPHA:
            return 0
        return 1 if delta.glass_delta > 0 else -1

    def leader(field: str, metric: str, sign: int = 1) -> str:
        """Return the model with the highest value of a field of its delta, times `sign`."""
        return max(PAPER_MODELS, key=lambda model: sign * getattr(by_key[model, metric], field))

    def best(field: str, metric: str) -> str:
        return leader(field, metric, sign=-1 if metric == "emd" else 1)

    findings: dict[str, Iterable[bool]] = {
        f"All three are worse on visualizations in {label}": [
            change(model, metric) < 0 for model in PAPER_MODELS
        ]
        for metric, label in LOSING_METRICS.items()
    }
    findings |= {
        "On those four metrics, Itti loses least": (
            leader("glass_delta", metric) == ITTI for metric in LOSING_METRICS
        ),
        "On those four, Itti is the best on visualizations": (
            best("visualization_mean", metric) == ITTI for metric in LOSING_METRICS
        ),
        "On those four, eDN is the best on scenes": (
            best("natural_mean", metric) == EDN for metric in LOSING_METRICS
        ),
        "eDN does not differ in sAUC or SIM": [change(EDN, "sauc") == 0, change(EDN, "sim") == 0],
        "Itti does not differ in CC": [change(ITTI, "cc") == 0],
        "Itti is better on visualizations in KL": [change(ITTI, "kl") > 0],
        "eDN is better on visualizations in KL": [change(EDN, "kl") > 0],
        "BMS does not differ in KL": [change(BMS, "kl") == 0],
    }
    statements = {finding: list(results) for finding, results in findings.items()}
    return [Verdict(finding, sum(true), len(true)) for finding, true in statements.items()]
