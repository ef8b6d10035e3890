"""Print the regions whose exclusive time, as the mean over ranks, grew most between two runs."""

import argparse

import hatchet
import pandas


def largest_growth(before: str, after: str, count: int) -> pandas.DataFrame:
    runs = [hatchet.GraphFrame.from_caliper(profile) for profile in (before, after)]
    for run in runs:
        run.drop_index_levels()
    difference = runs[1] - runs[0]
    return difference.dataframe.nlargest(count, "time")[["name", "time"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", help="a json-split file")
    parser.add_argument("after", help="another, with the same columns")
    parser.add_argument("-n", type=int, default=5, help="how many regions (default 5)")
    arguments = parser.parse_args()
    growth = largest_growth(arguments.before, arguments.after, arguments.n)
    print(growth.to_string(index=False))
