"""A model's text with only what LightGBM needs to predict, all of it validated.

LightGBM trusts its input, so a number out of range there is a crash or a hang.
"""

import re

import numpy as np

from rareodds._learners.plain_trees import parse_header, tree_fields

# Each of these turns one raw score into one prediction.
_OBJECTIVE = re.compile(
    r"binary sigmoid:(?=[0-9.]*[1-9])[0-9]{1,9}(\.[0-9]{1,20})?|cross_entropy(_lambda)?"
    r"|(regression|regression_l1|huber|fair|poisson|quantile|mape|gamma|tweedie)( sqrt)?"
)
# `parse_trees` has checked these as they stand.
_NODES = ("split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value")


def validate_header(text: str) -> dict[str, str]:
    """The keys before the trees, if they describe one score for each row."""
    header = parse_header(text)
    if header["num_tree_per_iteration"] != "1":
        raise ValueError("the trees give several scores")
    if "objective" in header and not _OBJECTIVE.fullmatch(header["objective"]):
        raise ValueError(f"the objective {header['objective'][:40]!r} is unknown")
    return header


def native_text(text: str) -> str:
    """For text that `parse_trees` has accepted. A ValueError says what else is wrong with it."""
    header = validate_header(text)
    width = int(header["max_feature_idx"]) + 1
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"]
    lines.append(f"max_feature_idx={width - 1}")
    lines += [f"objective={header['objective']}"] if "objective" in header else []
    lines += ["average_output"] * ("average_output" in header)
    lines.append("feature_names=" + " ".join(f"x{at}" for at in range(width)))
    lines.append("feature_infos=" + " ".join(["none"] * width))
    for number, tree in enumerate(tree_fields(text)):
        own = {"num_leaves": str(int(tree["num_leaves"]))} | _sets(tree) | _linear(tree, width)
        own |= {name: tree[name].strip() for name in _NODES}
        lines += ["", f"Tree={number}", *(f"{key}={value}" for key, value in own.items())]
    return "\n".join([*lines, "", "", "end of trees", ""])


def _sets(tree: dict[str, str]) -> dict[str, str]:
    """A tree's sets of categories have been checked if some split uses one."""
    if not any(int(flags) & 1 for flags in tree["decision_type"].split()):
        return {"num_cat": "0"}
    names = ("num_cat", "cat_boundaries", "cat_threshold")
    return {name: " ".join(str(int(word) % 2**32) for word in tree[name].split()) for name in names}


def _linear(tree: dict[str, str], width: int) -> dict[str, str]:
    if tree.get("is_linear", "0") == "0":
        return {}
    kinds = {"leaf_const": float, "num_features": int, "leaf_features": int, "leaf_coeff": float}
    own = {name: np.array(list(map(kind, tree[name].split()))) for name, kind in kinds.items()}
    counts, features = own["num_features"], own["leaf_features"]
    if not (
        len(own["leaf_const"]) == len(counts) == int(tree["num_leaves"])
        and len(features) == len(own["leaf_coeff"]) == counts.sum()
        and ((counts >= 0) & (counts <= width)).all()
        and ((features >= 0) & (features < width)).all()
        and np.isfinite(np.r_[own["leaf_const"], own["leaf_coeff"]]).all()
    ):
        raise ValueError("a tree's linear leaves don't add up")
    return {"is_linear": "1"} | {name: " ".join(map(repr, v.tolist())) for name, v in own.items()}
