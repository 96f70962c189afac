"""Before `make test-gpu` and `make bench-gpu`: names the card, or all that the machine lacks."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path

try:
    from packaging.requirements import Requirement
except ImportError:  # It comes with pytest, which the benchmark does not need.
    sys.exit('packaging is needed. Where there is a network: make gpu-wheels PACKAGES="packaging"')

# A toolkit may have these in place of their packages.
_IN_A_TOOLKIT = "nvidia-"


def unmet():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for wanted in map(Requirement, [*project["dependencies"], *extras["run"], *extras["gpu"]]):
        if wanted.name.startswith((project["name"], _IN_A_TOOLKIT)):
            continue
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            version = None
        if not (version and wanted.specifier.contains(version, prereleases=True)):
            yield f"{wanted.name}{wanted.specifier}", version


def main():
    lacking = dict(unmet())
    for requirement, version in lacking.items():
        print(f"{requirement} is needed, and this Python has {version or 'none'}", file=sys.stderr)
    if lacking:
        listed = " ".join(f"'{requirement}'" for requirement in lacking)
        print(f'Where there is a network: make gpu-wheels PACKAGES="{listed}"', file=sys.stderr)
    if None in lacking.values():  # Another version is worth a try.
        sys.exit(1)
    from sparse_opt import SparseOptError  # noqa: PLC0415
    from sparse_opt.runtime.cuda.devices import device  # noqa: PLC0415

    try:
        print(device())
    except SparseOptError as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
