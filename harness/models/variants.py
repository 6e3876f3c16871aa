"""This module makes a variant of a model: the same files, under another name or parameters."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.models.manifest import MAX_TITLE_LENGTH, Manifest
from harness.models.submission import Submission, check_name_is_free
from harness.support.digests import digest
from harness.support.errors import HarnessError

MAX_NAME_LENGTH = 64
DIGEST_LENGTH = 6


def parse_parameters(settings: Sequence[str]) -> dict[str, Any]:
    """Return the parameters that `--set KEY=VALUE` options give.

    A value is read as TOML. One that is not TOML, such as a file's name without quotes, is text.
    """
    parameters = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise HarnessError(f"--set takes KEY=VALUE, as in --set blur=2, but got {setting!r}.")
        parameters[key.strip()] = _value_of(text, setting)
    return parameters


def variant_of(
    submission: Submission, parameters: Mapping[str, Any], name: str | None = None, title: str = ""
) -> Submission:
    """Return the model with these parameters in place of its own, and with this name and title.

    Without a name, one is made from the parameters, so that the variant never replaces the model.
    """
    if not parameters and name in (None, submission.name) and not title:
        return submission
    manifest = submission.manifest
    if name is None:
        name = _name_from(submission.name, parameters)
    if name != submission.name or (parameters and submission.built_in):
        check_name_is_free(name)
    if not title and name == submission.name:
        title = manifest.title
    elif not title and manifest.title and parameters:
        title = f"{manifest.title}, {_described(parameters)}"[:MAX_TITLE_LENGTH]
    changes = {"name": name, "title": title, "parameters": {**manifest.parameters, **parameters}}
    values = manifest.model_dump(exclude_defaults=True) | changes
    return replace(submission, manifest=Manifest.checked(values, f"The variant {name}"))


def _value_of(text: str, setting: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        # These would be true as text, whatever the user meant by them.
        looks_like_a_value = text.strip().lower() in ("true", "false", "none", "null")
        if looks_like_a_value or re.match(r"""\s*([\[{"']|-?\.\d+$)""", text):
            raise HarnessError(
                f'--set {setting} is not TOML. Write values as true, false, 0.5, [1, 2] or "text".'
            ) from None
        return text


def _described(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={parameters[key]}" for key in sorted(parameters))


def _name_from(model: str, parameters: Mapping[str, Any]) -> str:
    """Return a name such as `mine-blur-2`. A digest ends it if it cannot spell the values out."""
    spelt = "-".join([model, *(f"{key}-{parameters[key]}" for key in sorted(parameters))])
    name = re.sub(r"[^a-z0-9._-]+", "-", spelt.lower())[:MAX_NAME_LENGTH]
    if name == spelt:
        return name
    stem = name[: MAX_NAME_LENGTH - DIGEST_LENGTH - 1].rstrip("-")
    return f"{stem}-{digest(parameters)[:DIGEST_LENGTH]}"
