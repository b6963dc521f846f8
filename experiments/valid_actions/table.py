"""Prints the manual's table from compare.py's rows. Usage: python table.py FILE.csv"""

import collections
import csv
import statistics
import sys
from pathlib import Path

from oracle import HELD_OUT, TUNING


def speed(totals):
    return totals["oracle_seconds"] / totals["our_seconds"]


def main(path):
    parts = collections.defaultdict(dict)
    for row in csv.DictReader(Path(path).read_text().splitlines()):
        game, part = row.pop("game"), row.pop("part")
        parts[game][part] = collections.Counter({name: float(n) for name, n in row.items()})
    speeds, steps = [], collections.Counter()
    for file in HELD_OUT + TUNING:
        random, walk = parts[game := Path(file).stem].values()
        both = random + walk
        speeds.append([speed(one) for one in (both, random, walk)])
        steps += walk
        cells = [
            game + " †" * (file in TUNING),
            "{:.1f}× ({:.1f}×, {:.1f}×)".format(*speeds[-1]),
            f"{both['shared_effects'] / both['oracle_effects']:.1%}",
            f"{both['shared_logs'] / both['oracle_logs']:.1%}",
            "{ours_has:.0f} : {oracle_has:.0f} of {walkthrough_effects:.0f}".format_map(walk),
            f"{both['our_commands'] / both['oracle_commands']:.2f}",
        ]
        print("|", " | ".join(cells), "|")
    medians = map(statistics.median, zip(*speeds, strict=True))
    print("\nMedians: {:.1f}× ({:.1f}×, {:.1f}×)".format(*medians))
    print("Steps: {ours_has:.0f} : {oracle_has:.0f} of {walkthrough_effects:.0f}".format_map(steps))


if __name__ == "__main__":
    main(sys.argv[1])
