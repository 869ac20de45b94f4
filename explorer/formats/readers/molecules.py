"""Reader for molecules, using RDKit: SDF files, and SMILES in a table or a .smi file.

Each molecule is one graph of a collection, with atoms as nodes and bonds as edges. Hydrogen atoms
are removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.collector import ColumnCollector
from explorer.formats.columns import encode_categories, find_column, infer_column, normalize_name
from explorer.formats.disjoint_union import build_disjoint_union
from explorer.formats.file_format import FileFormat
from explorer.formats.text import read_text

if TYPE_CHECKING:
    from explorer.formats.tables.table import Table

_SDF_DELIMITER = "$$$$"
_MOLECULES_PER_PROGRESS_UPDATE = 200


class _ParseResult(NamedTuple):
    """An RDKit molecule, or None if parsing failed, with its location for the error message."""

    molecule: Any
    line_number: int
    text: str


def read_molecules(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a SMILES or SDF file. Molecule names and SDF properties become graph attributes."""
    text = read_text(path)
    properties = ColumnCollector()
    if path.suffix.lower() in (".smi", ".smiles"):
        results = _parse_smiles_lines(text, properties)
        estimated_count = text.count("\n") + 1
    else:
        results = _parse_sdf_records(text, properties)
        estimated_count = text.count(_SDF_DELIMITER) + 1
    raw_graph = yield from _build_collection(results, estimated_count)
    assert raw_graph.graph_table
    raw_graph.graph_table.node_columns = properties.build_columns(len(raw_graph.graph_table.ids))
    return raw_graph


def find_smiles_column(column_names: Sequence[str], options: ImportOptions) -> str | None:
    """Return the name of the SMILES column, or None if there is none.

    The result is also None if `options` declares the table an edge list or a matrix.
    """
    if options.source or options.table != "auto":
        return None
    candidates = [name for name in column_names if "smiles" in normalize_name(name)]
    if candidates:
        return find_column(candidates, ["smiles"]) or candidates[0]
    return find_column(column_names, ["mol"])


def from_smiles_table(table: "Table", smiles_column: str) -> Job[RawGraph]:
    """Convert a table with one molecule per row. Its columns become graph attributes."""
    results = _parse_smiles_column(table, smiles_column)
    raw_graph = yield from _build_collection(results, table.cells.height)
    assert raw_graph.graph_table
    raw_graph.graph_table.node_columns = {
        name: table.parse_column(name, strict=False) for name in table.cells.columns
    }
    raw_graph.notes += table.notes
    return raw_graph


def _import_rdkit_chem() -> Any:
    try:
        from rdkit import Chem
    except ImportError as error:
        raise InputError("reading molecules requires RDKit: pip install rdkit") from error
    return Chem


def _parse_smiles_column(table: "Table", smiles_column: str) -> Iterator[_ParseResult]:
    chem = _import_rdkit_chem()
    for row, cell in enumerate(table.cells[smiles_column]):
        smiles = cell or ""
        molecule = chem.MolFromSmiles(smiles, sanitize=False)
        # Looking up a line number is slow, and only an error message needs it.
        line_number = 0 if molecule and smiles else table.get_line_number(row)
        yield _ParseResult(molecule=molecule, line_number=line_number, text=smiles)


def _parse_smiles_lines(text: str, properties: ColumnCollector) -> Iterator[_ParseResult]:
    """Parse lines of a SMILES string and an optional name, and add both to `properties`."""
    chem = _import_rdkit_chem()
    row = 0
    for line_number, line in enumerate(text.split("\n"), 1):
        fields = line.split(maxsplit=1)
        if not fields or fields[0].lower() == "smiles" or fields[0].startswith("#"):
            continue
        properties.update_row(row, dict(zip(("smiles", "name"), fields, strict=False)))
        molecule = chem.MolFromSmiles(fields[0], sanitize=False)
        yield _ParseResult(molecule=molecule, line_number=line_number, text=fields[0])
        row += 1


def _parse_sdf_records(text: str, properties: ColumnCollector) -> Iterator[_ParseResult]:
    """Parse SDF records, and add the name and the data fields of each to `properties`."""
    supplier = _import_rdkit_chem().SDMolSupplier()
    terminator = f"{_SDF_DELIMITER}\n"
    records = [record for record in (text + "\n").split(terminator) if record.strip()]
    line_number = 1
    for row, record in enumerate(records):
        supplier.SetData(record + terminator, sanitize=False)
        molecule = next(iter(supplier), None)
        if molecule:
            data_fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
            properties.update_row(row, {"name": molecule.GetProp("_Name")} | data_fields)
        first_line = record.strip().partition("\n")[0]
        yield _ParseResult(molecule=molecule, line_number=line_number, text=first_line)
        line_number += record.count("\n") + 1


def _build_collection(results: Iterable[_ParseResult], estimated_count: int) -> Job[RawGraph]:
    """Build a collection whose node labels are elements. `estimated_count` scales the progress."""
    chem = _import_rdkit_chem()
    from rdkit.rdBase import BlockLogs

    # Valences are not checked, because an unusual valence leaves the graph well defined.
    sanitize_flags = chem.SanitizeFlags.SANITIZE_ALL ^ chem.SanitizeFlags.SANITIZE_PROPERTIES
    atom_counts = []
    bond_counts = []
    elements = []
    bond_types = []
    endpoints = []
    with BlockLogs():
        for index, result in enumerate(results):
            if index % _MOLECULES_PER_PROGRESS_UPDATE == 0:
                yield Progress("Reading molecules", index / estimated_count)
            if result.molecule is None or not result.molecule.GetNumAtoms():
                raise InputError(
                    f"line {result.line_number}: {result.text[:60]!r} is not a valid molecule"
                )
            chem.SanitizeMol(result.molecule, sanitize_flags, catchErrors=True)
            molecule = chem.RemoveHs(result.molecule, sanitize=False)
            atom_counts.append(molecule.GetNumAtoms())
            bond_counts.append(molecule.GetNumBonds())
            for atom in map(molecule.GetAtomWithIdx, range(atom_counts[-1])):
                elements.append(atom.GetSymbol())
            for bond in map(molecule.GetBondWithIdx, range(bond_counts[-1])):
                endpoints += [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]
                bond_types.append(str(bond.GetBondType()).lower())

    raw_graph = build_disjoint_union(
        np.array(atom_counts), np.array(bond_counts), np.array(endpoints, np.int64)
    )
    # A single molecule is a collection too, since its properties are graph attributes.
    raw_graph.membership = np.repeat(np.arange(len(atom_counts)), atom_counts)
    raw_graph.graph_table = RawGraph(ids=build_sequential_ids(len(atom_counts)))
    raw_graph.node_columns["element"] = encode_categories(elements, sorted(set(elements)))
    raw_graph.label_column = "element"
    raw_graph.edge_columns["bond"] = infer_column(bond_types)
    return raw_graph


FORMAT = FileFormat(
    title="Molecules",
    patterns=("*.sdf", "*.sd", "*.mol", "*.smi", "*.smiles"),
    read_graph=read_molecules,
)
