"""This module reads `benchmark.toml`, in which a workspace's maintainer sets its rules."""

from typing import ClassVar

from pydantic import Field

from harness.models.manifest import Manifest, Name, Resources
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.toml_records import Record


class Caps(Resources):
    """The most memory and time that a model's manifest may ask for."""

    memory_gb: float = Field(default=64, gt=0)
    start_up_seconds: float = Field(default=1800, gt=0)
    seconds_per_image: float = Field(default=600, gt=0)


class Settings(Record):
    """The contents of `benchmark.toml`, every key of which has a default."""

    pattern_hints: ClassVar[dict[str, str]] = {
        "build_network": "list the names of models",
        "share_open_parts": "list the names of data sets",
    }

    title: str = "Saliency benchmark"
    """The title of the site."""
    contact: str = ""
    """The text with which the site tells teams how to hand in a model."""
    install_command: str = ""
    """The command with which the site tells teams to install the harness."""
    share_open_parts: tuple[Name, ...] = ()
    """The maintainer's own data sets whose open parts the site offers as downloads."""
    daily_quota: int = Field(default=5, ge=0)
    """How many new versions a team may have evaluated on held-out parts in any 24 hours."""
    build_network: tuple[Name, ...] = ()
    """The names of the teams' models whose Dockerfiles may use the network while they are built."""
    code_hosts: tuple[str, ...] = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
    """The hosts from which a team's manifest may take a git repository."""
    asset_hosts: tuple[str, ...] = ("github.com", "huggingface.co", "zenodo.org", "osf.io")
    """The hosts from which the manifest in a team's zip may take an asset's `url`."""
    max_zip_gb: float = Field(default=20, gt=0)
    """The largest size of a team's zip, and of what it holds once it is unpacked."""
    models_per_team: int = Field(default=20, ge=0)
    """How many models a team may have before the inbox takes only new versions of those."""
    caps: Caps = Caps()

    def check_code_host(self, manifest: Manifest) -> None:
        """Raise unless the manifest's repository, if it has one, is on a listed host.

        Otherwise a team could name a repository that only the maintainer's machine can reach.
        """
        if manifest.code and manifest.code.host not in map(str.lower, self.code_hosts):
            raise HarnessError(
                f"{manifest.name} takes its code from {manifest.code.host}. If teams may read "
                "everything that it serves, add it to code_hosts in benchmark.toml."
            )

    def check_asset_hosts(self, manifest: Manifest) -> None:
        """Raise if an asset has a `url` on a host that is not listed.

        Otherwise a team could make the nightly fetch what only the maintainer's machine can reach.
        """
        allowed = tuple(
            f"{scheme}://{host.lower()}/"
            for host in self.asset_hosts
            for scheme in ("http", "https")
        )
        for asset in manifest.assets:
            if asset.url and not asset.url.lower().startswith(allowed):
                raise HarnessError(
                    f"The asset {asset.file} comes from a host that is not among this benchmark's "
                    f"asset_hosts ({', '.join(self.asset_hosts)}). Put the file in the model's "
                    "folder, take out its url and sha256, and pack the model again."
                )

    def check_caps(self, manifest: Manifest) -> None:
        """Raise if the manifest asks for more memory or time than the caps allow."""
        for resource, cap in self.caps:
            asked = getattr(manifest.resources, resource)
            if asked > cap:
                raise HarnessError(
                    f"{manifest.name} asks for {resource} = {asked:g}, and the cap is {cap:g}. "
                    "Lower the value under [resources] in the manifest, or raise the cap under "
                    "[caps] in benchmark.toml."
                )


def read_settings(workspace: Workspace) -> Settings:
    """Return the workspace's settings, or the defaults if it has no `benchmark.toml`."""
    if not workspace.settings.exists():
        return Settings()
    return Settings.from_toml(workspace.settings)
