"""Integer encoding of string columns."""

import numpy as np

import explorer
from explorer.formats.tables import factorization


def test_factorize_strings_is_exact_despite_hash_collisions(write, monkeypatch):
    compute_hashes = factorization._compute_hashes

    def compute_14_bit_hashes(strings, seed):
        return compute_hashes(strings, seed) >> 50 << 50

    monkeypatch.setattr(factorization, "_compute_hashes", compute_14_bit_hashes)
    edges = np.random.default_rng(0).integers(0, 90_000, (200_000, 2))
    content = "".join(f"user {source},user {target}\n" for source, target in edges.tolist())
    graph = explorer.load(write("e.csv", content))
    expected_targets = [f"user {target}" for target in edges[:, 1].tolist()]
    assert graph.node_count == len(np.unique(edges))
    assert graph.ids[graph.stored_edges.targets].tolist() == expected_targets
