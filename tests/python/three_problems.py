"""Prints Hatchet's answers to the three standard problems as JSON.

Usage: three_problems.py SINGLE.json FEW.json MANY.json
"""

import json
import sys
from typing import Any

import hatchet


def path(node: Any) -> str:
    name: str = node.frame["name"]
    return f"{path(node.parents[0])}/{name}" if node.parents else name


def ranking(graph_frame: Any, column: str) -> list[dict[str, Any]]:
    table = graph_frame.dataframe.dropna(subset=[column])
    return [
        {
            "path": path(node),
            "value": row[column],
            "ranks": [int(rank) for rank in row.get("time.ranks", [])],
        }
        for node, row in table.sort_values(column, ascending=False).iterrows()
    ]


def mean_over_ranks(file: str) -> Any:
    graph_frame = hatchet.GraphFrame.from_caliper(file)
    graph_frame.drop_index_levels()
    return graph_frame


single, few, many = sys.argv[1:]
imbalance = hatchet.GraphFrame.from_caliper(many).load_imbalance(metric_column="time", verbose=True)
answers = {
    "top": ranking(mean_over_ranks(single), "time"),
    "imbalance": ranking(imbalance, "time.imbalance"),
    "diff": ranking(mean_over_ranks(many) - mean_over_ranks(few), "time"),
}
print(json.dumps(answers))
