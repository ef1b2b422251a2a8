from pathlib import Path

import numpy as np

from fewfit import Stream


def test_a_study_is_reported_against_a_target(fewfit, measured):
    fewfit("report s --target-error 1 --confidence 0.9")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "Stop measuring" in page and "With 90% confidence" in page


def test_a_report_never_replaces_a_sheet(fewfit, measured):
    sheet = Path("first.csv").read_bytes()
    assert ".html" in fewfit("report s -o first.csv", code=2).err
    assert Path("first.csv").read_bytes() == sheet


def test_a_streams_study_is_reported(fewfit):
    Stream("linear", 10, 100, 0, path="line").offer(np.random.default_rng(0).random((50, 2)))
    fewfit("report line -o line.html")
    assert "0 of 50 rows seen" in Path("line.html").read_text(encoding="utf-8")
    fewfit("report line --target-error 1", code=2)
