"""The examples of steering, each of which prints its answers beside those of brute force."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBER = r"-?[\d.]+(?:e-\d+)?"


@pytest.mark.parametrize("example", ["failure", "wind_farm"])
def test_the_intervals_hold_and_exclude_zero(example):
    lines = subprocess.check_output([sys.executable, EXAMPLES / example / "run.py"], text=True)
    *answers, last = [line for line in lines.splitlines() if not line.startswith("After")]
    truths = re.findall(NUMBER, last.partition(":")[2])
    assert truths
    for answer, truth in zip(answers, truths, strict=True):
        low, high = map(float, re.search(rf"({NUMBER}) to ({NUMBER})", answer).groups())
        assert 0 < low <= float(truth) <= high
