"""This module reads the user's package index settings, and passes pip's on to uv.

uv reads only its own settings, but most users who have a mirror or a certificate have told pip.
"""

import ast
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from harness.support.errors import HarnessError

INDEX_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
}
OTHER_VARIABLES = {
    "client-cert": "SSL_CLIENT_CERT",
    "constraint": "UV_CONSTRAINT",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "trusted-host": "UV_INSECURE_HOST",
}
"""These two tables name the variable through which uv takes each of pip's settings."""
UV_INDEX_VARIABLES = (
    "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_PROXY_INDEX",
)  # fmt: skip
UV_INDEX_KEYS = ("extra-index-url", "index", "index-url", "no-index")
PIP_SECTIONS = ("global", "download", "install", ":env:")
"""A setting in a later section overrides one in an earlier section."""


@dataclass(frozen=True)
class IndexSettings:
    """What uv needs in order to look for packages where the user's pip or uv would."""

    environment: dict[str, str]
    """The whole environment. It holds the addresses, since they may contain passwords."""
    options: tuple[str, ...]
    names_an_index: bool
    """Whether the user has chosen an index, or chosen to use none."""


def read_index_settings() -> IndexSettings:
    """Return the user's settings. An index that is set for uv overrides those set for pip."""
    pip = _pip_settings()
    uv_has_index = _uv_has_index()
    translated = _connection_variables(pip)
    options: tuple[str, ...] = ()
    if not uv_has_index:
        translated |= {INDEX_VARIABLES[key]: pip[key] for key in INDEX_VARIABLES if key in pip}
        # pip takes the best version that any index has, whereas uv stops at the first index.
        translated["UV_INDEX_STRATEGY"] = "unsafe-best-match"
        if pip.get("no-index", "").lower() in ("1", "on", "t", "true", "y", "yes"):
            options = ("--no-index",)
    environment = translated | {name: value for name, value in os.environ.items() if value}
    # SSL_CERT_FILE may have been set for all programs, but pip's setting is about packages.
    environment |= _certificate_variable(pip)
    names_an_index = uv_has_index or bool(options) or any(key in pip for key in INDEX_VARIABLES)
    return IndexSettings(environment, options, names_an_index)


def _pip_settings() -> dict[str, str]:
    """Return the settings from all of pip's files and variables, by the names of its options."""
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode != 0:
        reason = (listing.stderr or listing.stdout).strip()
        raise HarnessError(f"pip cannot read its settings:\n{reason}")
    lines = [line.partition("=") for line in listing.stdout.splitlines()]
    settings = {}
    for section in PIP_SECTIONS:
        for key, _, quoted in lines:
            if key.startswith(f"{section}.") and (value := ast.literal_eval(quoted).strip()):
                settings[key.removeprefix(f"{section}.")] = value.replace("\n", " ")
    return settings


def _connection_variables(pip: dict[str, str]) -> dict[str, str]:
    """Return uv's variables for all of pip's settings that do not choose an index."""
    variables = {OTHER_VARIABLES[key]: pip[key] for key in OTHER_VARIABLES if key in pip}
    variables["UV_SYSTEM_CERTS"] = "true"  # pip trusts the system's certificates.
    if proxy := pip.get("proxy"):
        variables |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
    if seconds := pip.get("default-timeout") or pip.get("timeout"):
        variables["UV_HTTP_TIMEOUT"] = str(max(1, round(float(seconds))))
    # pip passes over a folder that does not exist, whereas uv would stop.
    links = pip.get("find-links", "").split()
    if links := [link for link in links if "://" in link or Path(link).exists()]:
        variables["UV_FIND_LINKS"] = ",".join(links)
    return variables


def _certificate_variable(pip: dict[str, str]) -> dict[str, str]:
    """Return uv's variable for the certificates that pip has been told to trust, if any."""
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    named = pip.get("cert") or bundle
    if not named:
        return {}
    path = Path(named).expanduser()
    return {"SSL_CERT_DIR" if path.is_dir() else "SSL_CERT_FILE": str(path)}


def _uv_has_index() -> bool:
    """Return whether uv's variables or configuration files choose an index."""
    if any(os.environ.get(name) for name in UV_INDEX_VARIABLES):
        return True
    for path in filter(Path.is_file, _uv_configuration_files()):
        try:
            settings = tomllib.loads(path.read_text())
        except ValueError as error:
            raise HarnessError(f"uv's settings in {path} are not valid TOML: {error}") from error
        if any(settings.get(key) or settings.get("pip", {}).get(key) for key in UV_INDEX_KEYS):
            return True
    return False


def _uv_configuration_files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true"):
        return []
    user_folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    system_folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    return [Path(folder, "uv", "uv.toml") for folder in (user_folder, *system_folders, "/etc")]
