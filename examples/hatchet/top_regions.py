"""Print the regions with the most exclusive time, as the mean over ranks."""

import argparse

import hatchet
import pandas


def top_regions(profile: str, count: int) -> pandas.DataFrame:
    run = hatchet.GraphFrame.from_caliper(profile)
    run.drop_index_levels()
    return run.dataframe.nlargest(count, "time")[["name", "time"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", help="a json-split file")
    parser.add_argument("-n", type=int, default=5, help="how many regions (default 5)")
    arguments = parser.parse_args()
    print(top_regions(arguments.profile, arguments.n).to_string(index=False))
