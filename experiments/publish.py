"""Copies a finished run folder's compact curves, summary and plot into experiments/results/.

Usage: python experiments/publish.py RUN_FOLDER...
"""

import csv
import json
import shutil
import sys
from pathlib import Path

KEPT = ("curves.csv", "curves.png", "curves.pdf")


def publish(run):
    out = Path(__file__).parent / "results" / run.name
    out.mkdir(parents=True, exist_ok=True)
    for name in KEPT:
        shutil.copyfile(run / name, out / name)
    with (run / "metrics.csv").open(newline="") as file:
        seconds = {(r["cell"], r["agent"], r["seed"]): r["seconds"] for r in csv.DictReader(file)}
    summary, config = (json.loads((run / f"{n}.json").read_text()) for n in ("summary", "config"))
    summary["trainer_minutes"] = round(sum(map(float, seconds.values())) / 60, 1)
    summary["versions"] = config["versions"]
    (out / "summary.json").write_text(json.dumps(summary, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        publish(Path(folder))
