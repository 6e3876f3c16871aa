"""A Dockerfile is read as Docker reads it, and a team's may not reach beyond its own build."""

import pytest

from harness.models.build.dockerfile import parent_images, read_instructions
from harness.models.build.refusals import refuse_downloads, refuse_host_access
from harness.support.errors import HarnessError


@pytest.fixture
def dockerfile(tmp_path):
    def write(text):
        (tmp_path / "Dockerfile").write_text(text, newline="")
        return tmp_path / "Dockerfile"

    return write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RUN <<EOF\necho\nEOF", True),
        ("RUN cat <<-'END' >/file\n\ttext\n\tEND", True),
        ("copy --chmod=755 a /b", True),
        ("COPY --from=first --link a /b", True),
        ("RUN \\\n  --mount=type=tmpfs,target=/t true", True),
        ("FROM --platform=$BUILDPLATFORM a", True),
        ("ARG TARGETARCH", True),
        ("ARG TARGETARCH=amd64", False),
        ("# syntax=docker/dockerfile:1\nFROM a", False),
        ("COPY --from=first --chown=1:1 a /b", False),
        ("RUN pip install --mount=x", False),
        ('RUN python -c "print(a << b )" && echo $(( a << b ))', False),
        ("RUN bash -c 'cat <<<text'", False),
    ],
)
def test_what_needs_buildkit(dockerfile, text, expected):
    assert any(each.needs_buildkit for each in read_instructions(dockerfile(text))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FROM a\nRUN python <<EOF\nfrom math import pi\nEOF\nFROM b", ["a", "b"]),
        ("FROM a\r\nCOPY <<A <<-B /\r\nfrom x\r\nA\r\nfrom y\r\n\tB\r\nFROM b", ["a", "b"]),
        ("FROM a AS x\nRUN --mount=from=x,target=/x --mount=target=/b,from=b:1 true", ["a", "b:1"]),
        ("ARG V=1\nFROM a:$V\nCOPY --from=0 / /\nCOPY --from='b' / /", ["a:1", "b"]),
        ("FROM \\\n\n# a comment\n a", ["a"]),
        ("# escape=`\nFROM `\n a\nWORKDIR c:\\\nFROM b", ["a", "b"]),
        ("", []),
    ],
)
def test_the_images_that_a_dockerfile_uses(dockerfile, text, expected):
    assert parent_images(dockerfile(text)) == expected


def test_a_blank_line_does_not_hide_a_download(dockerfile):
    with pytest.raises(HarnessError, match="could download"):
        refuse_downloads(read_instructions(dockerfile("ADD \\\n\n scheme://address /file")))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--mount=type=cache,target=/c", "share that cache"),
        ("--mount=target=/c,TYPE=Cache", "share that cache"),
        ('--mount=target=/c,"type=cache"', "without quotes"),
        ("--mount=type=$KIND,target=/c", "or variables"),
        ("--mount=type=ssh", "bind or tmpfs"),
        ("--network=host", "--network=none"),
        ("--security=insecure", "may not use"),
    ],
)
def test_options_that_reach_beyond_the_build_are_refused(dockerfile, flag, message):
    with pytest.raises(HarnessError, match=message):
        refuse_host_access(read_instructions(dockerfile(f"RUN --network=none {flag} true")))
