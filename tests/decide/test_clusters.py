import numpy as np

from fastlink.decide.clusters import decide_clusters
from fastlink.fields.rules import NO_RULE
from fastlink.model.method import Weighed, logistic
from tests.engine.by_hand import partition_of, places


def test_a_record_must_fit_the_cluster_that_its_best_partner_joined_first():
    partition = partition_of(["x,1,rossi,anna", "y,1,rossi,ana", "z,1,rosi,anna"])
    (a, b), weights, zeros = places((1, 0), (2, 0)), np.array([10.0, 5.0]), np.zeros(2, np.int64)
    pairs = Weighed(a, b, zeros, zeros, zeros, weights, logistic(weights), np.zeros((2, 1), np.float32))

    def refuse(_, starts):
        return np.full(len(starts), -9.0), np.zeros((len(starts), 1), np.float32)

    decided, _ = decide_clusters(partition, pairs, refuse, np.full(2, NO_RULE))
    assert decided.a[decided.linked].tolist() == [1]
