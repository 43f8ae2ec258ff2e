"""A model's text with only what LightGBM needs to predict, all of it validated.

LightGBM trusts its input, so a number out of range there is a crash or a hang.
"""

import re

import numpy as np

from rareodds._learners.trees.parsing import (
    CATEGORY_FLAG,
    Fields,
    count_features,
    parse_header,
    tree_fields,
)
from rareodds._learners.trees.plain_trees import WORD_BITS

# Each of these objectives turns one raw score into one prediction.
_KNOWN_OBJECTIVE = re.compile(
    r"binary sigmoid:(?=[0-9.]*[1-9])[0-9]{1,9}(\.[0-9]{1,20})?|cross_entropy(_lambda)?"
    r"|(regression|regression_l1|huber|fair|poisson|quantile|mape|gamma|tweedie)( sqrt)?"
)
# A message quotes no more of an unknown objective than this many characters.
_MAX_QUOTED = 40
# `parse_trees` has checked these fields as they stand.
_CHECKED_KEYS = (
    "split_feature",
    "threshold",
    "decision_type",
    "left_child",
    "right_child",
    "leaf_value",
)
_CATEGORY_KEYS = ("num_cat", "cat_boundaries", "cat_threshold")
# The fields of a tree whose leaves hold linear models, and the type of each one's numbers.
_LINEAR_KEYS = {"leaf_const": float, "num_features": int, "leaf_features": int, "leaf_coeff": float}


def validate_header(text: str) -> Fields:
    """Return the header, or raise a ValueError unless it describes one score for each row."""
    header = parse_header(text)
    if header["num_tree_per_iteration"] != "1":
        raise ValueError("the trees give several scores")
    if "objective" in header and not _KNOWN_OBJECTIVE.fullmatch(header["objective"]):
        raise ValueError(f"the objective {header['objective'][:_MAX_QUOTED]!r} is unknown")
    return header


def native_text(text: str) -> str:
    """Return text that is safe for LightGBM to load, from text that `parse_trees` has accepted.

    A ValueError says what else is wrong with it.
    """
    header = validate_header(text)
    width = count_features(header)
    lines = _header_lines(header, width)
    for number, tree in enumerate(tree_fields(text)):
        fields = {
            "num_leaves": str(int(tree["num_leaves"])),
            **_category_fields(tree),
            **_linear_fields(tree, width),
            **{key: tree[key].strip() for key in _CHECKED_KEYS},
        }
        lines += ["", f"Tree={number}"]
        lines += [f"{key}={value}" for key, value in fields.items()]
    return "\n".join([*lines, "", "", "end of trees", ""])


def _header_lines(header: Fields, width: int) -> list[str]:
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"]
    lines.append(f"max_feature_idx={width - 1}")
    if "objective" in header:
        lines.append(f"objective={header['objective']}")
    if "average_output" in header:
        lines.append("average_output")
    lines.append("feature_names=" + " ".join(f"x{column}" for column in range(width)))
    lines.append("feature_infos=" + " ".join(["none"] * width))
    return lines


def _category_fields(tree: Fields) -> Fields:
    """Return a tree's sets of categories, which have been checked only if some split uses one."""
    if not any(int(flags) & CATEGORY_FLAG for flags in tree["decision_type"].split()):
        return {"num_cat": "0"}
    return {
        key: " ".join(str(int(word) % 2**WORD_BITS) for word in tree[key].split())
        for key in _CATEGORY_KEYS
    }


def _linear_fields(tree: Fields, width: int) -> Fields:
    """Check and return the linear models in a tree's leaves, if it has any."""
    if tree.get("is_linear", "0") == "0":
        return {}
    numbers = {
        key: np.array([number_type(word) for word in tree[key].split()])
        for key, number_type in _LINEAR_KEYS.items()
    }
    constants, coefficients = numbers["leaf_const"], numbers["leaf_coeff"]
    features_per_leaf, features = numbers["num_features"], numbers["leaf_features"]
    is_sound = (
        len(constants) == len(features_per_leaf) == int(tree["num_leaves"])
        and len(features) == len(coefficients) == features_per_leaf.sum()
        and ((features_per_leaf >= 0) & (features_per_leaf <= width)).all()
        and ((features >= 0) & (features < width)).all()
        and np.isfinite(np.r_[constants, coefficients]).all()
    )
    if not is_sound:
        raise ValueError("a tree's linear leaves are inconsistent")
    fields = {key: " ".join(map(repr, values.tolist())) for key, values in numbers.items()}
    return {"is_linear": "1", **fields}
