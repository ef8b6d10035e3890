"""Print one thread's call tree from a per-thread profile."""

import argparse

import hatchet


def load_threads(profile: str) -> hatchet.GraphFrame:
    """Hatchet takes the `thread` column for a metric, so it is moved into the index."""
    run = hatchet.GraphFrame.from_caliper(profile)
    run.dataframe = run.dataframe.set_index("thread", append=True).sort_index()
    run.exc_metrics.remove("thread")
    return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", help="a NAME.threads.json file")
    parser.add_argument("--rank", type=int, default=0)
    parser.add_argument("--thread", type=int, default=0)
    arguments = parser.parse_args()
    run = load_threads(arguments.profile)
    print(run.tree(rank=arguments.rank, thread=arguments.thread))
