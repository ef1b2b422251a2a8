import os
import subprocess
import sys

import pytest

LINEAR = "awk -F, 'NR>1 {print $1 \",\" 10 + 2*$2 + 0.1*$3 + sin(99*$2)/10}'"
posix = pytest.mark.skipif(os.name != "posix", reason="the commands are for a POSIX shell")


def test_an_audit_from_sheet_to_statement(fewfit, measured):
    assert "no audit yet" in fewfit("audit s", code=2).err
    fewfit("audit s -n 30 -o audit.csv")
    assert fewfit("audit s --json").json["within"]["upper"] is None
    measured.fill("audit.csv")
    fewfit("tell s audit.csv")
    assert "At least 90% of the 160 are predicted to within ±0." in fewfit("audit s").out
    error = fewfit("audit s --range 0 50 --json").json["error"]
    assert error["kind"] == "proved" and 0.1 < error["upper"] < 15
    assert fewfit("status s --json").json["labelled"] == 70


@posix
def test_run_exits_by_how_it_ended(fewfit, lab):
    assert "not found" in fewfit("run s --budget 30 --oracle no-such-command", code=7).out
    assert fewfit("run s --budget 30 --workers 3 --json --oracle", LINEAR).json["labelled"] == 30
    assert "target is met" in fewfit("run s --until-error 1 --oracle", LINEAR).out
    assert "below the noise" in fewfit("run s --until-error 0.001 --oracle", LINEAR, code=6).out


@posix
@pytest.mark.parametrize("how", ["TERM", "HUP"])
def test_a_terminated_run_keeps_the_labels_of_the_call_in_progress(fewfit, lab, how):
    oracle = f"{LINEAR} | head -n 4; kill -{how} $PPID; sleep 60"
    line = ["run", "s", "--budget", "10", "--rows-per-call", "10", "--oracle", oracle]
    program = "from signal import *; signal(SIGHUP, SIG_DFL); from fewfit.cli import main; main()"  # even under nohup
    ended = subprocess.run([sys.executable, "-c", program, *line], timeout=50)
    assert ended.returncode == 130 and fewfit("status s --json").json["labelled"] == 4
    assert fewfit("run s --json --oracle", LINEAR).json["labelled"] == 10
