"""Print the most loaded ranks of the X-th most imbalanced region.

Imbalance is the maximum of exclusive time over ranks, divided by its mean.
This needs the `hatchet` package with pandas<3: llnl-hatchet lacks `load_imbalance`.
"""

import argparse

import hatchet
import pandas


def by_imbalance(profile: str) -> pandas.DataFrame:
    run = hatchet.GraphFrame.from_caliper(profile)
    regions = run.load_imbalance(metric_column="time", verbose=True).dataframe
    regions = regions.sort_values("time.imbalance", ascending=False)
    return regions[["name", "time.imbalance", "time.ranks"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", help="a json-split file")
    parser.add_argument("-x", type=int, default=1, help="which region (default 1)")
    arguments = parser.parse_args()
    regions = by_imbalance(arguments.profile)
    if not 1 <= arguments.x <= len(regions):
        parser.error(f"-x must be from 1 to {len(regions)}, the number of regions")
    name, imbalance, ranks = regions.iloc[arguments.x - 1]
    print(f"{name}: imbalance {imbalance:.2f}, most loaded ranks", *ranks)
