"""This module reads a Dockerfile: the images that it uses, and whether it needs BuildKit."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from dockerfile_parse import DockerfileParser
from dockerfile_parse.parser import image_from

from harness.support.text import read_text

_DIRECTIVE = re.compile(r"\s*#\s*(syntax|escape|check)\s*=\s*(.+?)\s*", re.IGNORECASE)
_INSTRUCTION = re.compile(r"(?:ONBUILD\s+)?(\S*)\s*((?:--\S+\s*)*)(.*)", re.IGNORECASE | re.DOTALL)
_SOURCE = re.compile(r"""(?:^--|[=,"'])from=["']?([^,"']+)""", re.IGNORECASE)
_PLATFORM_VARIABLE = re.compile(r"\b(BUILD|TARGET)(PLATFORM|OS|ARCH|VARIANT)\b(?!=)")
# Quoted text and the shell's arithmetic are matched too, so that a << inside them is passed over.
_HEREDOC_OR_QUOTED = re.compile(
    r"""(?<!\S)\d*<<(?P<dash>-?)\s*["']?(?P<end>[A-Za-z_][\w.-]*)["']?(?!\S)"""
    r"""|\\.|'[^']*'|"(?:\\.|[^"\\])*"|\(\([^()]*\)\)"""
)
_LEGACY_FLAGS = {"RUN": (), "COPY": ("--chown=", "--from="), "ADD": ("--chown=",)}
"""The instructions that can have heredocs, with the flags that the legacy builder knows."""


@dataclass(frozen=True)
class Instruction:
    """One step of a Dockerfile. After ONBUILD, the fields describe the step that follows it."""

    text: str
    keyword: str
    flags: tuple[str, ...]
    arguments: str

    @classmethod
    def parse(cls, text: str) -> "Instruction":
        """Return the instruction on a line that has been joined with its continuations."""
        text = text.strip()
        keyword, flags, arguments = _INSTRUCTION.findall(text)[0]
        return cls(text, keyword.upper(), tuple(flags.split()), arguments)

    @property
    def heredocs(self) -> list[re.Match[str]]:
        """The markers, such as <<EOF, of the texts that follow this instruction."""
        if self.keyword not in _LEGACY_FLAGS:
            return []
        return [match for match in _HEREDOC_OR_QUOTED.finditer(self.arguments) if match["end"]]

    @property
    def needs_buildkit(self) -> bool:
        """Whether Docker's legacy builder would refuse or misread this instruction."""
        if self.keyword in ("ARG", "FROM"):
            return bool(_PLATFORM_VARIABLE.search(self.text))
        if self.keyword not in _LEGACY_FLAGS:
            return False
        has_new_flag = any(not flag.startswith(_LEGACY_FLAGS[self.keyword]) for flag in self.flags)
        return has_new_flag or bool(self.heredocs)


def read_instructions(dockerfile: Path, heredocs: bool = True) -> list[Instruction]:
    """Return a Dockerfile's instructions.

    Without `heredocs`, their lines count as instructions, as they do for an old builder.
    """
    text = read_text(dockerfile)
    escape = parser_directives(text).get("escape", "\\")
    lines = iter(line.rstrip("\r") for line in text.split("\n"))
    instructions = []
    for line in _joined(lines, escape):
        instruction = Instruction.parse(line)
        instructions.append(instruction)
        for marker in instruction.heredocs if heredocs else ():
            indent = "\t" if marker["dash"] else ""
            for body_line in lines:
                if body_line.lstrip(indent) == marker["end"]:
                    break
    return instructions


def parser_directives(text: str) -> dict[str, str]:
    """Return the settings at the top of a Dockerfile, such as `# escape=`, by name."""
    matches = takewhile(bool, map(_DIRECTIVE.fullmatch, text.split("\n")))
    return {match[1].lower(): match[2] for match in matches if match}


def parent_images(dockerfile: Path) -> list[str]:
    """Return the names of the images that a Dockerfile starts from, copies from or mounts.

    The Dockerfile's own stages are left out, whether they are referred to by name or by number.
    """
    instructions = read_instructions(dockerfile)
    # The library puts in the values of ARG variables, but knows nothing of heredocs.
    text = "\n".join(each.text for each in instructions if each.keyword in ("ARG", "FROM"))
    names = list(DockerfileParser(fileobj=io.BytesIO(text.encode())).parent_images)
    stages = {"scratch", ""}
    for instruction in instructions:
        if instruction.keyword == "FROM":
            _, stage = image_from(instruction.arguments)
            stages.add((stage or "").lower())
        for flag in instruction.flags:
            names += _SOURCE.findall(flag)
    outside = (name for name in names if name.lower() not in stages and not name.isdecimal())
    return list(dict.fromkeys(outside))


def _joined(lines: Iterator[str], escape: str) -> Iterator[str]:
    """Yield each line together with its continuations, and leave out comments and blank lines."""
    parts = []
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        trimmed = line.rstrip(" \t")
        parts.append(trimmed.removesuffix(escape))
        if not trimmed.endswith(escape):
            yield "".join(parts)
            parts = []
    if parts:
        yield "".join(parts)
