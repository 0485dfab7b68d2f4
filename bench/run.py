"""Print the benchmark table: `python bench/run.py [SUITE ...]`.

A suite is a file `suite_NAME.py` whose `lines()` yields `harness.Line` objects.
"""

import argparse
import importlib
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from mlfast._kernels import dispatch

PACKAGES = "mlfast-metrics numpy scipy scikit-learn torch torchmetrics scors napkinxc libpecos"


def cpu():
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def versions():
    yield f"Python {platform.python_version()}"
    for package in [*PACKAGES.split(), "pandas", "dask"]:
        with suppress(metadata.PackageNotFoundError):
            yield f"{package} {metadata.version(package)}"


def main():
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("suite_*.py"))
    parser = argparse.ArgumentParser(description="Check the answers, then time them.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    suites = parser.parse_args().suites or known
    if unknown := set(suites) - set(known):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(known)}")

    print(f"{cpu()}, {dispatch.active()}; {', '.join(versions())}\n")
    print("| job | mlfast | against | theirs | ratio | target |\n|---|--:|---|--:|--:|---|")
    for suite in suites:
        print(f"| **{suite}** | | | | | |")
        for line in importlib.import_module(f"suite_{suite}").lines():
            print(f"| {' | '.join(line.cells())} |", flush=True)


if __name__ == "__main__":
    main()
