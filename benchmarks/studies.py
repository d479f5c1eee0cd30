"""The overhead of a run, against a bare spawn and EasyVVUQ: python benchmarks/studies.py"""

import subprocess
import tempfile
from pathlib import Path

import collocus as co
from collocus import datasets
from common import best_time, duration, heading, row

X = datasets.normal(50_000, 2, rng=0)


def ours(folder, runs, program):
    study = co.Study.create(folder, X, runs, method="random", program=program)
    return best_time(lambda: study.run(None if program else sum), 1)[0] / runs


def bare(folder, runs, template):
    folder.mkdir()
    commands = [["cp", str(template), str(folder / str(i))] for i in range(runs)]
    return best_time(lambda: [subprocess.run(c, check=True) for c in commands], 1)[0] / runs


def easyvvuq(folder, runs, template):
    """The same job: fill a template, copy it to the result file with cp, and read that."""
    from concurrent.futures import ThreadPoolExecutor

    import chaospy
    import easyvvuq as uq
    from easyvvuq import actions

    folder.mkdir()
    steps = actions.Actions(
        actions.CreateRunDirectory(str(folder), flatten=True),
        actions.Encode(uq.encoders.GenericEncoder(str(template), "$", "in.json")),
        actions.ExecuteLocal("cp in.json out.json"),
        actions.Decode(uq.decoders.JSONDecoder("out.json", ["y"])),
    )
    campaign = uq.Campaign(
        "job", {"x0": {"type": "float", "default": 0}}, steps, work_dir=str(folder)
    )
    campaign.set_sampler(uq.sampling.RandomSampler({"x0": chaospy.Uniform()}))
    with ThreadPoolExecutor(1) as pool:
        return best_time(lambda: campaign.execute(runs, pool=pool).collate(), 1)[0] / runs


with tempfile.TemporaryDirectory() as scratch:
    root = Path(scratch)
    (root / "in.json.tpl").write_text('{"y": {{x0}}}')
    (root / "peer.tpl").write_text('{"y": $x0}')
    copy = co.Program.of(
        "cp in.json out.json", [root / "in.json.tpl"], result="out.json", timeout=60
    )
    heading("runs", "callable", "a bare spawn", "program, above it", "EasyVVUQ, above it", "ratio")
    for runs, rounds in ((100, 9), (1_000, 5), (10_000, 1)):
        times = [
            (
                ours(root / f"c{runs}-{r}", runs, None),
                bare(root / f"b{runs}-{r}", runs, root / "peer.tpl"),
                ours(root / f"p{runs}-{r}", runs, copy),
                easyvvuq(root / f"e{runs}-{r}", runs, root / "peer.tpl"),
            )
            for r in range(rounds)
        ]
        call, spawn, program, peer = map(min, zip(*times, strict=True))
        overheads = call, spawn, program - spawn, peer - spawn
        row(runs, *map(duration, overheads), f"{overheads[3] / overheads[2]:.1f}x")
