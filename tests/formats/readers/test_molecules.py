"""Tests of the SMILES and SDF reader."""

import numpy as np
import pytest

import explorer
from explorer.core.graph import to_dense

Chem = pytest.importorskip("rdkit.Chem")

# The last molecule has an invalid valence.
LABELS_BY_SMILES = {"CCO": 0, "c1ccccc1": 1, "[Na+].[Cl-]": 0, "C[N](C)(C)C": 1}


def write_csv(path):
    rows = [f"{smiles},{label}\n" for smiles, label in LABELS_BY_SMILES.items()]
    path.write_text("SMILES,active\n" + "".join(rows))


def write_smi(path):
    path.write_text("".join(f"{smiles} {label}\n" for smiles, label in LABELS_BY_SMILES.items()))


def write_sdf(path):
    with Chem.SDWriter(str(path)) as writer:
        for smiles, label in LABELS_BY_SMILES.items():
            molecule = Chem.MolFromSmiles(smiles.replace("[N]", "[N+]"))
            molecule.SetIntProp("active", label)
            writer.write(Chem.AddHs(molecule))


WRITERS = {"m.csv": write_csv, "m.smi": write_smi, "m.sdf": write_sdf}


@pytest.mark.parametrize("file_name", WRITERS)
def test_read_molecules_returns_heavy_atoms_bonds_and_labels(tmp_path, file_name):
    WRITERS[file_name](tmp_path / file_name)

    graph = explorer.load(tmp_path / file_name)

    assert np.bincount(graph.membership).tolist() == [3, 6, 2, 5]
    assert graph.edge_count == 12
    assert graph.labels.names == ("C", "Cl", "N", "Na", "O")
    assert graph.stored_edges.attributes["bond"].count_values().tolist() == [6, 6]
    assert graph.collection.labels.codes.tolist() == [0, 1, 0, 1]
    assert (to_dense(graph.features).sum(axis=1) == 1).all()
