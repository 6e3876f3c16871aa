"""Stand-in wheels and package indexes."""

import zipfile


def write_wheel(folder, name, version, needs=(), tag="py3-none-any", files=None):
    """Write a wheel into the folder. Unless it is given files, it holds one module of its name."""
    stem = f"{name.replace('-', '_')}-{version}"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in needs]
    files = (files or {f"{name}.py": f"VERSION = {version!r}"}) | {
        f"{stem}.dist-info/METADATA": "\n".join(lines),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}",
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(f"{path},,\n" for path in (*files, record))
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def publish(index, name, *arguments, **options):
    """Add a wheel to a folder that works as a package index when it is served."""
    write_wheel(index / name, name, *arguments, **options)
