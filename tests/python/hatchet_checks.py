"""Checks on the files that tests/hatchet.rs has left in the working folder."""

import contextlib
import importlib.metadata
import io
import math
import re
import runpy
import sys
import unittest
from pathlib import Path
from unittest import mock

import caliperreader
import hatchet
import pandas

REPOSITORY = Path(__file__).parents[2]
EXAMPLES = REPOSITORY / "examples/hatchet"
CALIPERS = REPOSITORY / "tests/data/caliper"
IS_LLNL = "llnl-hatchet" in importlib.metadata.packages_distributions()["hatchet"]

# The report has six decimals.
ROUNDING = 0.51e-6

ODD_NAMES = [
    'say "a/b"',
    "a,b=c",
    "back\\slash\\n",
    "two\nlines",
    "Vec<T>::push",
    "semi;colon",
    "größe 😀",
    "trailing ",
]


def load(file, **options):
    if str(file).endswith(".cali"):
        return hatchet.GraphFrame.from_caliperreader(str(file), **options)
    return hatchet.GraphFrame.from_caliper(str(file), **options)


def load_mean(file, **options):
    run = load(file, **options)
    run.drop_index_levels()
    return run


def paths_of(nodes, parent=()):
    """Walks down from `nodes`, because llnl-hatchet gives json-split nodes no parents."""
    paths = {}
    for node in nodes:
        paths[node] = (*parent, node.frame["name"])
        paths |= paths_of(node.children, paths[node])
    return paths


def by_path(run, column):
    """Each path's values, in order of rank."""
    values, paths = {}, paths_of(run.graph.roots)
    table = run.dataframe.reset_index()
    for node, value in zip(table["node"], table[column]):
        values.setdefault(paths[node], []).append(value)
    return values


def report(ranks, title):
    """One column of our own text report, by path."""
    lines = Path(f"report-{ranks}.txt").read_text().splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith("Path") and title in line)
    column = re.split(r"  +", lines[start]).index(title)
    values, path = {}, ()
    for line in lines[start + 1 :]:
        if not line:
            break
        cells = re.split(r"  +", line.strip())
        path = (*path[: (len(line) - len(line.lstrip())) // 2], cells[0])
        values[path] = float(cells[column])
    return values


def mean_time(ranks):
    return report(ranks, "Time (E)" if ranks == 1 else "Avg time/rank (E)")


def minus(left, right):
    """Hatchet has no value for a path that only the right side has."""
    return {path: value - right.get(path, 0) for path, value in left.items()}


def means(run, column="time"):
    """Without the paths that have no value."""
    values = {path: sum(row) / len(row) for path, row in by_path(run, column).items()}
    return {path: value for path, value in values.items() if not math.isnan(value)}


def example(script, *arguments):
    """Runs an example as a program; returns what it printed, and its functions."""
    printed = io.StringIO()
    with (
        contextlib.redirect_stdout(printed),
        mock.patch.object(sys, "argv", [script, *arguments]),
    ):
        names = runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    return printed.getvalue(), names


class Checks(unittest.TestCase):
    def assert_close(self, found, expected, tolerance=ROUNDING):
        self.assertTrue(expected)
        self.assertEqual(found.keys(), expected.keys())
        for path, value in expected.items():
            self.assertAlmostEqual(found[path], value, delta=tolerance, msg=path)

    def assert_largest(self, printed, expected, count, tolerance):
        """Regions that tie in the report may come in either order."""
        rows = [line.split() for line in printed.splitlines()[1:]]
        largest = sorted(expected.values(), reverse=True)[:count]
        self.assertEqual(len(rows), count)
        for (name, time), value in zip(rows, largest):
            self.assertAlmostEqual(float(time), value, delta=tolerance)
            tied = [path for path in expected if abs(expected[path] - value) <= 2 * tolerance]
            self.assertIn(name, [path[-1] for path in tied])


class StandardProblems(Checks):
    def test_the_top_regions_of_one_rank(self):
        printed, _ = example("top_regions.py", "lulesh-1.json", "-n", "7")
        self.assert_largest(printed, mean_time(1), 7, 2 * ROUNDING)

    def test_the_most_loaded_ranks_of_the_second_most_imbalanced_region(self):
        printed, names = example("load_imbalance.py", "lulesh-64.json", "-x", "2")
        regions = names["regions"]
        paths = paths_of(node for node in regions.index if not node.parents)
        self.assertTrue(regions["time.imbalance"].is_monotonic_decreasing)
        mean, maximum = mean_time(64), report(64, "Max time/rank (E)")
        for node, imbalance in regions["time.imbalance"].items():
            path = paths[node]
            tolerance = (1 + imbalance) * ROUNDING
            self.assertAlmostEqual(imbalance * mean[path], maximum[path], delta=tolerance)

        path = paths[regions.index[1]]
        times = by_path(load("lulesh-64.json"), "time")[path]
        ranks = printed.split("most loaded ranks")[1].split()
        self.assertTrue(printed.startswith(f"{path[-1]}: "))
        self.assertEqual([times[int(rank)] for rank in ranks], sorted(times)[:-6:-1])

    def test_the_largest_growth_from_8_to_64_ranks(self):
        printed, _ = example("compare_runs.py", "lulesh-8.json", "lulesh-64.json")
        expected = minus(mean_time(64), mean_time(8))
        self.assert_largest(printed, expected, 5, 3 * ROUNDING)


class AnyHatchet(Checks):
    def test_figures_equal_our_report(self):
        for file, ranks in [("lulesh-27.json", 27), ("lulesh-8.cali", 8)]:
            run = load(file)
            self.assertTrue(run.dataframe.index.is_unique)
            self.assertEqual(len(run.dataframe), ranks * len(run.graph))
            self.assert_close(means(run), mean_time(ranks))
            inclusive = by_path(run, "time (inc)")
            for title, pick in [("Min time/rank", min), ("Max time/rank", max)]:
                found = {path: pick(row) for path, row in inclusive.items()}
                self.assert_close(found, report(ranks, title))
            visits = {path: sum(row) for path, row in by_path(run, "count").items()}
            self.assertEqual(visits, report(ranks, "Visits"))

    def test_the_tree_prints_and_filters(self):
        for file in ["lulesh-8.json", "lulesh-8.cali"]:
            run = load(file)
            self.assertRegex(run.tree(), r"\d\.\d{3}\S* .*CalcEnergyForElems")
            kept = run.filter(lambda row: row["name"].startswith("Lagrange"), num_procs=1)
            paths = by_path(kept, "time")
            self.assertEqual(len(paths), 3)
            path = ("LagrangeLeapFrog", "LagrangeNodal")
            self.assertEqual(paths[path], by_path(run, "time")[("main", *path)])

    def test_different_trees_subtract_both_ways(self):
        self.assertNotEqual(mean_time(27).keys(), mean_time(8).keys())
        for left, right in [(8, 27), (27, 8)]:
            difference = load_mean(f"lulesh-{left}.json") - load_mean(f"lulesh-{right}.json")
            expected = minus(mean_time(left), mean_time(right))
            self.assertEqual(len(difference.graph), len(mean_time(8) | mean_time(27)))
            self.assert_close(means(difference), expected, 2 * ROUNDING)

    def test_calipers_columns_subtract_against_its_files_both_ways(self):
        theirs = CALIPERS / "region-profile-4ranks-inclusive-count-mpi"
        pairs = [
            ("plain.json", CALIPERS / "scaling-8ranks.json"),
            ("full.json", f"{theirs}.json"),
        ]
        # The other releases cannot load Caliper's own .cali files.
        if IS_LLNL and pandas.__version__ >= "3":
            pairs.append(("full.cali", f"{theirs}.cali"))
        # Caliper's nodes are not sorted, which llnl-hatchet must be told.
        options = {"node_ordering": False} if IS_LLNL else {}
        for pair in pairs:
            for files in (pair, pair[::-1]):
                left, right = (load_mean(file, **options) for file in files)
                self.assertCountEqual(left.dataframe.columns, right.dataframe.columns)
                expected = minus(means(left), means(right))
                self.assert_close(means(left - right), expected, 1e-12)

    def test_runs_carry_their_parameters(self):
        for file in ["lulesh-8.json", "lulesh-8.cali"]:
            metadata = load(file).metadata
            keys = ["mpi.world.size", "threads", "problem_size", "caliper-rs.format"]
            # The hatchet package leaves a .cali file's metadata as text.
            kind = int if IS_LLNL or file.endswith(".json") else str
            self.assertEqual([metadata[key] for key in keys], [kind(n) for n in (8, 1, 3, 1)])
            self.assertIn(metadata["build.profile"], ["debug", "release"])
            self.assertNotIn("caliper-rs.details", metadata)

    def test_odd_names_survive(self):
        for file, time_key in [("odd.json", "time"), ("odd.cali", "metadata.time")]:
            run = load(file)
            counts = by_path(run, "user.name")
            for level in range(4):
                for name in ODD_NAMES:
                    self.assertEqual(counts["main", f"level {level}", name], [3] * 4)
            self.assertIn("größe 😀", run.tree())
            self.assertEqual(int(run.metadata["metadata.nodes"]), 2)
            self.assertEqual(run.metadata[time_key], 'noon, "or" = later')

    def test_threads_share_a_row_and_hatchet_derives_our_inclusive_time(self):
        run = load("odd.json")
        self.assertEqual(by_path(run, "count")["main", "parallel", "job"], [4] * 4)
        ours = means(run, "time (inc)")
        run.dataframe["time (inc)"] = 0.0
        if IS_LLNL:
            run.update_inclusive_columns()
        else:
            run.calculate_inclusive_metrics()
        self.assert_close(means(run, "time (inc)"), ours, 1e-7)

    def test_the_per_thread_file_adds_up_to_the_profile(self):
        printed, names = example("per_thread.py", "odd.threads.json", "--rank", "3")
        self.assertIn("level 2", printed)
        run = names["run"]
        self.assertEqual(run.dataframe.index.names, ["node", "rank", "thread"])
        self.assertTrue(run.dataframe.index.is_unique)
        visits = by_path(run, "count")["main", "parallel", "job"]
        self.assertEqual([count for count in visits if count], [1] * 16)
        sums = {path: sum(row) / 4 for path, row in by_path(run, "time").items()}
        self.assert_close(sums, means(load("odd.json")), 1e-8)

    def test_caliper_reader_gives_every_row(self):
        rows, metadata = caliperreader.read_caliper_contents("lulesh-8.cali")
        self.assertEqual(len(rows), 8 * len(mean_time(8)))
        self.assertEqual(metadata["mpi.world.size"], "8")
        path = ("main", "TimeIncrement")
        times = [float(row["time"]) for row in rows if tuple(row["path"]) == path]
        self.assertAlmostEqual(sum(times) / 8, mean_time(8)[path], delta=ROUNDING)


class Thicket(Checks):
    def test_spot_files_group_by_ranks(self):
        import thicket

        files = [f"spot-{ranks}.cali" for ranks in (1, 8, 27)]
        study = thicket.Thicket.from_caliperreader(files, disable_tqdm=True)
        self.assertEqual(len(study.graph), len(mean_time(1) | mean_time(8) | mean_time(27)))
        groups = study.groupby("mpi.world.size")
        self.assertEqual(sorted(groups), [1, 8, 27])
        for ranks, group in groups.items():
            for column in ["time", "Avg time/rank (exc)"]:
                self.assert_close(means(group, column), mean_time(ranks))
        maxima = means(groups[27], "Max time/rank")
        self.assert_close(maxima, report(27, "Max time/rank"))
        small = study.filter_metadata(lambda run: run["mpi.world.size"] < 27)
        self.assertEqual(len(small.profile), 2)

    def test_profiles_with_ranks_load_from_both_formats(self):
        import thicket

        readers = {
            "cali": thicket.Thicket.from_caliperreader,
            "json": thicket.Thicket.from_caliper,
        }
        for extension, read in readers.items():
            study = read([f"lulesh-{ranks}.{extension}" for ranks in (1, 8)], disable_tqdm=True)
            self.assertEqual(sorted(study.metadata["mpi.world.size"]), [1, 8])
            self.assertEqual(len(study.graph), len(mean_time(1) | mean_time(8)))
            self.assertIn("CalcEnergyForElems", study.tree(metric_column="time"))


if __name__ == "__main__":
    unittest.main(warnings="ignore")
