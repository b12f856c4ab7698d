"""Answer a JSON question on standard input with scikit-learn."""

import json
import sys
from typing import Any

from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_distances


def distances(documents: list[str]) -> list[float]:
    """Return the distance from the first document to each of the others."""
    vectors = TfidfVectorizer().fit_transform(documents)
    return list(cosine_distances(vectors[0], vectors[1:])[0])


def held_out_auc(question: dict[str, Any]) -> list[float]:
    """Return the AUC on each fold of a classifier that learnt from the rest."""
    rows = list(zip(question["x"], question["y"], question["group"], strict=True))
    aucs = []
    for fold in question["folds"]:
        x, y, _ = zip(*(row for row in rows if row[2] != fold), strict=True)
        model = GradientBoostingClassifier(
            n_estimators=100, max_depth=3, random_state=0
        ).fit(x, y)
        x, y, _ = zip(*(row for row in rows if row[2] == fold), strict=True)
        aucs.append(roc_auc_score(y, model.decision_function(x)))
    return aucs


def answer(kind: str, question: Any) -> list[float]:
    if kind == "distances":
        return distances(question)
    if kind == "auc":
        return [roc_auc_score(question["y"], question["scores"])]
    return held_out_auc(question)


if __name__ == "__main__":
    json.dump([answer(sys.argv[1], q) for q in json.load(sys.stdin.buffer)], sys.stdout)
