"""Agreement with known labels. Each function takes the truth first, and gives a number that is at most 1.

Two Series are compared by vertex name. A vertex that lacks either label is left out.
"""

from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.matching import overlap

__all__ = ["ami", "error_rate", "f1", "nmi"]


def nmi(truth: Any, labels: Any) -> float:
    """The normalised mutual information of two partitions, 2·MI / (H + H′), from 0 to 1.

    Args:
        truth: The known labels: a Series or dict by vertex name, or a sequence.
        labels: The labels found, in any of those forms.

    Examples:
        >>> nmi(["a", "a", "b"], [1, 1, 0])
        1.0
    """
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(*_labelled(truth, labels)))


def ami(truth: Any, labels: Any) -> float:
    """The adjusted mutual information of two partitions: 1 if they agree, and about 0 by chance at any K.

    Args:
        truth: The known labels: a Series or dict by vertex name, or a sequence.
        labels: The labels found, in any of those forms.

    Examples:
        >>> ami(["a", "a", "b", "b"], [1, 1, 0, 0])
        1.0
    """
    from sklearn.metrics import adjusted_mutual_info_score

    return float(adjusted_mutual_info_score(*_labelled(truth, labels)))


def error_rate(truth: Any, labels: Any) -> float:
    """The share of vertices whose true label is not their community's commonest. It falls as communities multiply.

    Args:
        truth: The known labels: a Series or dict by vertex name, or a sequence.
        labels: The labels found, in any of those forms.

    Examples:
        >>> error_rate(["a", "a", "b", "b"], [0, 0, 0, 1])
        0.25
    """
    truth, labels = _labelled(truth, labels)
    return float(1 - overlap(labels, truth).max(axis=1).sum() / len(labels))


def f1(truth: Any, labels: Any, edges: Any) -> float:
    """The paper's F1 score over edges, where "positive" means that the ends' labels differ.

    Args:
        truth: The known labels: a Series or dict by vertex name, or a sequence.
        labels: The labels found, in any of those forms.
        edges: Pairs of vertex names, or of places in the sequences.

    Examples:
        >>> f1(["a", "b", "b"], [0, 1, 1], [(0, 1), (1, 2)])
        1.0
    """
    table = _table(truth, labels)
    ends = [table.index.get_indexer(pd.Index(end, tupleize_cols=False)) for _, end in pd.DataFrame(edges).items()]
    first, second = (table.to_numpy()[end[(ends[0] >= 0) & (ends[1] >= 0)]] for end in ends[:2])
    actual, predicted = (first != second).T
    positives = actual.sum() + predicted.sum()
    return float(2 * (actual & predicted).sum() / positives) if positives else 1.0


def _table(truth: Any, labels: Any) -> pd.DataFrame:
    by_name = all(isinstance(given, pd.Series | dict) for given in (truth, labels))
    if not by_name and len(truth) != len(labels):
        raise InputError(f"There are {len(truth):,} true labels for {len(labels):,} vertices. Give two Series by name.")
    index = next((pd.Series(given).index for given in (labels, truth) if isinstance(given, pd.Series | dict)), None)
    columns = (pd.Series(given, index) for given in (truth, labels))
    table = pd.DataFrame(dict(zip(("truth", "labels"), columns, strict=True))).dropna()
    if table.empty:
        raise InputError("No vertex has both labels. Check that both use the same names; those from a file are text.")
    return table.apply(lambda column: pd.factorize(column)[0])


def _labelled(truth: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    table = _table(truth, labels)
    return table["truth"].to_numpy(), table["labels"].to_numpy()
