"""The wheel, installed away from the checkout and with a served model, which needs no build."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
APPLY = "def apply_discount(amount, percent):\n    return amount - amount * percent / 100\n"


def test_the_wheel_runs_the_demo_with_its_data(tmp_path, model):
    def run(*command, **options):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {
            "TMPDIR": str(tmp_path)
        }
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", "--quiet", "--no-deps", ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "clean")
    python = tmp_path / "clean/bin/python"
    run(
        *pip,
        "--python",
        python,
        "install",
        "--quiet",
        "--no-compile",
        "--only-binary",
        ":all:",
        *tmp_path.glob("*.whl"),
    )
    program = python.with_name("spine-tui")
    model.say(APPLY)
    assert json.loads(run(program, "demo", "--json").splitlines()[-1])["status"] == "completed"
    assert "llama.cpp is not built yet" in run(program, "doctor")
    assert "smollm2-1.7b" in run(program, "models", "list")
    [data] = tmp_path.glob("clean/lib/*/site-packages/spine_tui/_bundled")
    assert len([*data.glob("themes/*.toml"), *data.glob("casebooks/examples/*")]) == 6
    assert (data.parent / "tui/app.tcss").exists()
