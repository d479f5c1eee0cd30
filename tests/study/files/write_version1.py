"""Writes version1.zip. Run it with collocus 0.1.0, in an empty folder."""

import json
import os
import shutil
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import collocus as co
from collocus.cli import app

assert co.study.store.VERSION == 1
rng = np.random.default_rng(0)
table = pd.DataFrame({"a": rng.normal(size=80).round(3), "dir": rng.integers(0, 360, 80)})
table = table.assign(w=rng.integers(1, 4, 80), mode=["on", "off"] * 40)
options = {"weights": "w", "strata": "mode", "periods": {"dir": 360}}
files = Path("version1")
files.mkdir()
table.to_csv(files / "table.csv", index=False)


def model(x):
    return {"load": np.exp(x[0] / 2), "series": [x[0], 2 * x[0]]}


def die_at_the_seventh():
    calls = iter(range(6))
    killed.run(lambda x: model(x) if next(calls, None) is not None else os._exit(9))


rule = co.build_rule(table, 10, **options).replace([2])
rule.save(files / "rule.npz")

finished = co.Study.create(
    files / "finished", table, 12, replicates=2, powers={"load": 4}, **options
)
bad = finished.rule.nodes[5]
finished.run(lambda x: np.nan if (x == bad).all() else model(x))

killed = co.Study.create(files / "killed", table[["a", "dir"]], 12)
child = get_context("fork").Process(target=die_at_the_seventh)
child.start()
child.join()
assert (files / "killed/results.spool").stat().st_size

Path("in.txt.tpl").write_text("load = {{a}}\n")
program = co.Program.of("cat in.txt", ["in.txt.tpl"])
jobs = co.Study.create(files / "program", table[["a", "dir"]], 8, program=program)
for node in range(5):
    app(["run", str(jobs.folder), "--node", str(node)], standalone_mode=False)
    if node == 2:
        jobs.collect()
shutil.rmtree(files / "program/runs")

found = {"rule": rule, "finished": finished.rule, "killed": killed.rule, "program": jobs.rule}
known = {
    name: {"nodes": r.nodes.tolist(), "weights": r.weights.tolist()} for name, r in found.items()
}
known["finished"]["outputs"] = finished.estimate().outputs.tolist()
(files / "known.json").write_text(json.dumps(known))
shutil.make_archive("version1", "zip", files)
