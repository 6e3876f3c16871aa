"""A model's image comes from a model.py, a Dockerfile or an existing image, with its packages."""

import io

import pytest
from packaging.requirements import Requirement

from harness.models.build.base_image import PYTHON_IMAGE
from harness.models.build.model_image import model_image
from harness.models.build.packages import plan_layers
from harness.models.build.torch_builds import CPU_BUILD
from harness.models.submission import load_submission
from tests.helpers import PROCESS, write_model
from tests.models.indexes import write_wheel

pytestmark = pytest.mark.slow

# This writes a .npy map for each PNG, bright on the left and of the size in the PNG's header.
PERL_MODEL = r"""
my ($input, $output) = @ARGV;
for my $path (glob "$input/*.png") {
    open my $image, '<:raw', $path;
    read $image, my $head, 24;
    my ($width, $height) = unpack 'x16 N N', $head;
    my ($stem) = $path =~ m{([^/]+)\.png$};
    my $header = "{'descr': '<f4', 'fortran_order': False, 'shape': ($height, $width)}\n";
    open my $map, '>:raw', "$output/$stem.npy" or die $!;
    print $map "\x93NUMPY\x01\x00", pack('v', length $header), $header;
    print $map pack('f<*', reverse 1 .. $width) x $height;
}
"""
THE_SAME_IN_PYTHON = "return np.tile(np.arange(96, 0, -1, dtype='f4'), (64, 1))"


def means(rows):
    return {row["metric"]: row["mean"] for row in rows if row["model"] == "mine"}


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A function that writes a wheel into a folder, which becomes the only place pip looks in."""
    folder = tmp_path / "index"
    folder.mkdir()

    def add(*arguments, **options):
        write_wheel(folder, *arguments, **options)
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(folder))

    return add


def test_a_python_model_with_requirements_and_large_local_weights(bench, engine, index):
    bench("submit", "center", "--dataset", "scenes")  # The base layer needs the real index.
    index("harness_test_helper", "1.2")
    predict = "assert (self.assets / 'w.bin').stat().st_size == 300 * 2**20; return image[..., 0]"
    model = write_model("mine", predict, '[[assets]]\nfile = "w.bin"', "import harness_test_helper")
    (model / "requirements.txt").write_text("harness_test_helper>=1\n")
    with (model / "w.bin").open("wb") as weights:
        weights.truncate(300 * 2**20)
    bench("submit", model, "--dataset", "scenes")
    assert "Building" not in bench("submit", model, "--dataset", "charts").err
    base, first, second = (
        engine.images.get(image) for (image,) in bench.sql("SELECT image_id FROM predictions")
    )
    assert first.id == second.id
    assert first.attrs["Size"] - base.attrs["Size"] < 2**20


def test_a_dockerfile_in_another_language(bench, engine):
    model = write_model("mine", THE_SAME_IN_PYTHON)
    expected = means(bench.rows("submit", model, *PROCESS, "--dataset", "scenes"))
    (model / "model.py").unlink()
    (model / "model.pl").write_text(PERL_MODEL)
    dockerfile = (
        f'FROM {PYTHON_IMAGE}\nCOPY model.pl /\nCMD ["perl", "/model.pl", "/input", "/output"]'
    )
    (model / "Dockerfile").write_text(dockerfile)
    assert means(bench.rows("submit", model, "--dataset", "scenes")) == expected
    assert bench.rows("runs")[-1]["isolated"] == "yes"
    assert "needs Docker" in bench.error("submit", model, *PROCESS)
    (model / "Dockerfile").write_text(f"FROM {PYTHON_IMAGE}\nCOPY ../workspace /")
    assert "Building mine failed" in bench.error("submit", model)


def test_an_existing_image_with_its_own_command_and_mounts(bench, engine):
    model = write_model("mine", THE_SAME_IN_PYTHON)
    expected = means(bench.rows("submit", model, *PROCESS, "--dataset", "scenes"))
    dockerfile = f'FROM {PYTHON_IMAGE}\nVOLUME /cache\nENTRYPOINT ["false"]'
    image, _ = engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), rm=True)
    manifest = f"""
        assets = [{{file = "model.pl"}}]
        [container]
        image = "{image.id}"
        command = ["perl", "/opt/files/model.pl", "/data/in", "/data/out"]
        input = "/data/in"
        output = "/data/out"
        assets = "/opt/files"
    """
    (write_model("mine", manifest=manifest) / "model.py").unlink()
    (model / "model.pl").write_text(PERL_MODEL)
    assert means(bench.rows("submit", model, "--dataset", "scenes")) == expected
    assert bench.sql("SELECT image_id FROM predictions WHERE isolated") == [(image.id,)]


@pytest.mark.parametrize(
    ("wanted", "layers"),
    [
        ([], ["base"]),
        (["numpy>=2", "Pillow"], ["base"]),
        (["torch"], ["base", "torch"]),
        (["torchvision", "scipy"], ["base", "torch", "requirements"]),
        (["torch==2.4.0"], ["base", "requirements"]),
    ],
)
def test_models_share_layers(wanted, layers):
    assert [layer.name for layer in plan_layers([*map(Requirement, wanted)])] == layers


@pytest.mark.parametrize("runner", ["docker", "process"])
def test_the_real_opencv_python_runs(bench, runner, request):
    if runner == "docker":
        request.getfixturevalue("engine")
    imports = "import cv2; assert 'GUI: NONE' in ' '.join(cv2.getBuildInformation().split())"
    model = write_model("mine", "return cv2.GaussianBlur(image[..., 0], (5, 5), 0)", "", imports)
    (model / "requirements.txt").write_text("opencv-python==5.1.0.95\n")
    assert means(bench.rows("submit", model, "--dataset", "scenes", "--runner", runner))


def test_a_layer_replaces_lower_packages_and_keeps_programs_and_data(bench, engine, index):
    index("numpy", "2.4.6")
    index("pillow", "1.0")
    files = {
        "tool.py": "def main(): print('ran')",
        "tool-1.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main",
        "tool-1.data/data/share/tool/notes": "kept",
    }
    index("tool", "1", ["pillow<2"], files=files)
    model = write_model("mine")
    (model / "requirements.txt").write_text("tool\n")
    image = model_image(engine, load_submission(str(model)), CPU_BUILD)
    script = """
        tool; cat /usr/local/share/tool/notes; echo
        python3 -c 'import importlib.metadata as m; print(m.version("pillow"))'
        python3 -c 'import importlib.util as u; print(u.find_spec("PIL"))'
        python3 -c 'import os, tool; print(os.path.exists(tool.__cached__))'
    """
    options = {"user": "65534", "network_mode": "none", "read_only": True, "remove": True}
    output = engine.containers.run(image, entrypoint=["sh", "-c", script], **options)
    assert output.decode().split() == ["ran", "kept", "1.0", "None", "True"]
