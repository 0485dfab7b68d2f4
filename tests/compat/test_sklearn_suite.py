"""scikit-learn's own tests, run from its installed wheel against the drop-in."""

import json
import os
import subprocess
import sys
from pathlib import Path

from mlfast.compat import sklearn as drop_in

MODULES = [f"sklearn.metrics.tests.test_{name}" for name in ("classification", "common", "ranking")]


def test_scikit_learns_own_tests_pass_and_would_notice_a_wrong_result(tmp_path):
    (tmp_path / "pytest.ini").touch()  # keeps our settings out
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.getenv("PYTHONPATH")]))
    options = ["-q", "--disable-warnings", "--assert=plain", "--tb=short", "-p", "sklearn_suite"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-c", "pytest.ini", *options, "--pyargs", *MODULES],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    record = json.loads((tmp_path / "record.json").read_text())
    names = set(drop_in.__all__) - {"scorer"}
    assert set(record["tests"]) == names
    assert set(record["noticed"]) == names
    assert not record["bypassed"]
