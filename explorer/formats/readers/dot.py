"""Reader for Graphviz's DOT language.

It supports default attributes, edge chains, subgraphs as endpoints, ports and HTML labels.
"""

import itertools
import re
from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.collector import DRAWING_REASON, GraphCollector
from explorer.formats.error_context import Cursor, add_line_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.text import read_text

_WHITESPACE_AND_COMMENTS = r"(?:\s+|//[^\n]*|/\*.*?\*/|(?<![^\n])#[^\n]*)*+"
_TOKEN_PATTERN = re.compile(
    _WHITESPACE_AND_COMMENTS + r'(?:"(?P<quoted>(?:[^"\\]|\\.)*+)"'
    r"|(?P<symbol>->|--|[{}\[\];,=:+<])"
    r"|(?P<word>[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*|-?(?:\d+\.?\d*|\.\d+)\w*)"
    r"|\Z"
    r"|(?P<invalid>.))",
    re.DOTALL,
)
_ANGLE_BRACKET_PATTERN = re.compile("[<>]")
_ESCAPE_PATTERN = re.compile(r"\\(.)", re.DOTALL)
_POSITION_PATTERN = re.compile(r"(?P<x>[-\d.e+]+), *(?P<y>[-\d.e+]+)")
_SIGNATURE = _WHITESPACE_AND_COMMENTS + r'(strict\s+)?(di)?graph\s*("[^"]*"|\w+)?\s*\{'

# DOT resolves only an escaped quote and a line continuation.
_ESCAPE_REPLACEMENTS = {'"': '"', "\n": ""}
# Graphviz's default label, which expands to the node id.
_NODE_ID_LABEL = r"\N"
_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")
_DRAWING_ATTRIBUTES = (
    "color",
    "fillcolor",
    "fontcolor",
    "fontname",
    "fontsize",
    "shape",
    "style",
    "width",
    "height",
    "penwidth",
    "peripheries",
    "fixedsize",
    "margin",
    "tooltip",
    "URL",
    "href",
    "rects",
    "sides",
    "skew",
    "distortion",
    "orientation",
    "regular",
    "image",
    "xlabel",
    "colorscheme",
)
_STATEMENTS_PER_PROGRESS_UPDATE = 5000

type _Attributes = dict[str, str]
# Default attributes under the keys "graph", "node" and "edge".
type _Defaults = dict[str, _Attributes]
# An insertion-ordered set of node ids.
type _NodeSet = dict[str, None]


class _Tokenizer:
    """Tokenizer with one token of lookahead.

    Attributes:
        kind: Kind of the current token: "id", "end", or the keyword or symbol itself.
        text: Text of the current token, without quotes or HTML tags.
    """

    def __init__(self, source: str, cursor: Cursor) -> None:
        self.kind = ""
        self.text = ""
        self._source = source
        self._cursor = cursor
        self._offset = 0
        self._read_token()

    @property
    def consumed_fraction(self) -> float:
        return self._cursor.offset / len(self._source)

    def accept_token(self, *kinds: str) -> bool:
        """Consume the current token if it has one of `kinds`, and return whether it did."""
        if self.kind not in kinds:
            return False
        self._read_token()
        return True

    def expect_token(self, *kinds: str) -> str:
        """Consume the current token, which must have one of `kinds`, and return its text."""
        text = self.text
        if not self.accept_token(*kinds):
            expected = "an identifier" if kinds == ("id",) else " or ".join(map(repr, kinds))
            actual = "end of file" if self.kind == "end" else repr(text[:40])
            raise InputError(f"expected {expected}, got {actual}")
        return text

    def _read_token(self) -> None:
        match = _TOKEN_PATTERN.match(self._source, self._offset)
        assert match  # the pattern accepts any character and the end of the text
        quoted, symbol, word, invalid = match.groups()
        self._offset = self._cursor.offset = match.end()
        if word:
            lowercase_word = word.lower()
            self.kind = lowercase_word if lowercase_word in _KEYWORDS else "id"
            self.text = word
        elif symbol == "<":
            self.kind = "id"
            self.text = self._read_html_label()
        elif symbol:
            self.kind = self.text = symbol
        elif quoted is not None:
            self.kind = "id"
            self.text = _ESCAPE_PATTERN.sub(_resolve_escape, quoted)
        elif invalid == '"':
            raise InputError("unterminated quoted string")
        elif invalid:
            raise InputError(f"unexpected character {invalid!r}")
        else:
            self.kind = "end"
            self.text = ""

    def _read_html_label(self) -> str:
        """Consume an HTML label after its opening bracket, and return its text without tags."""
        depth = 1
        for bracket in _ANGLE_BRACKET_PATTERN.finditer(self._source, self._offset):
            depth += 1 if bracket[0] == "<" else -1
            if depth == 0:
                markup = self._source[self._offset : bracket.start()]
                self._offset = bracket.end()
                return " ".join(re.sub("<[^>]*>", " ", markup).split())
        raise InputError("unterminated HTML label")


def _resolve_escape(match: re.Match[str]) -> str:
    return _ESCAPE_REPLACEMENTS.get(match[1], match[0])


class _Parser:
    """Recursive descent parser that adds the nodes and edges to a collector."""

    def __init__(self, tokens: _Tokenizer, collector: GraphCollector) -> None:
        self._tokens = tokens
        self._collector = collector
        self._named_subgraphs: dict[str, _NodeSet] = {}
        self._statement_count = 0
        self._edge_count = 0

    def parse_graph(self) -> Job[None]:
        """Parse `[strict] (graph | digraph) [id] { ... }`, up to the end of the file."""
        tokens = self._tokens
        tokens.accept_token("strict")
        self._collector.directed = tokens.expect_token("graph", "digraph").lower() == "digraph"
        if tokens.kind == "id":
            self._parse_id()
        yield from self._parse_block({"graph": {}, "node": {}, "edge": {}}, depth=0)
        tokens.accept_token(";")
        if tokens.kind != "end":
            raise InputError("unexpected content after the graph; save one graph per file")

    def _parse_block(self, outer_defaults: _Defaults, depth: int) -> Job[_NodeSet]:
        """Parse `{ statements }` and return the nodes that the statements refer to."""
        check_size_limits(nesting_depth=depth)
        tokens = self._tokens
        defaults = {keyword: dict(attributes) for keyword, attributes in outer_defaults.items()}
        nodes: _NodeSet = {}
        tokens.expect_token("{")
        while not tokens.accept_token("}"):
            self._statement_count += 1
            if self._statement_count % _STATEMENTS_PER_PROGRESS_UPDATE == 0:
                yield Progress("Parsing DOT statements", tokens.consumed_fraction)
            kind = tokens.kind
            if kind in defaults:
                tokens.accept_token(kind)
                defaults[kind] |= self._parse_attributes()
            elif not tokens.accept_token(";"):
                statement_nodes = yield from self._parse_statement(defaults, depth)
                nodes |= statement_nodes
        return nodes

    def _parse_statement(self, defaults: _Defaults, depth: int) -> Job[_NodeSet]:
        """Parse a node, edge, subgraph or `key = value` statement and return its nodes."""
        starts_with_id = self._tokens.kind == "id"
        chain: list[_NodeSet] = []
        while not chain or self._tokens.accept_token("->", "--"):
            if self._tokens.kind == "id":
                node_list = self._parse_node_list(defaults["node"])
                if node_list is None:
                    return {}
                chain.append(node_list)
            else:
                subgraph_nodes = yield from self._parse_subgraph(defaults, depth)
                chain.append(subgraph_nodes)
        attributes = self._parse_attributes()
        if len(chain) > 1:
            self._add_edges(chain, defaults["edge"] | attributes)
        elif starts_with_id:
            for node_id in chain[0]:
                self._collector.add_node(node_id, attributes)
        return {node_id: None for nodes in chain for node_id in nodes}

    def _parse_node_list(self, default_attributes: _Attributes) -> _NodeSet | None:
        """Parse comma-separated node ids. Return None for a `key = value` graph attribute."""
        tokens = self._tokens
        nodes: _NodeSet = {}
        while not nodes or tokens.accept_token(","):
            node_id = self._parse_id()
            if tokens.accept_token("="):
                self._parse_id()
                return None
            while tokens.accept_token(":"):  # ports are ignored
                self._parse_id()
            is_new = node_id not in self._collector.node_indices
            self._collector.add_node(node_id, default_attributes if is_new else None)
            nodes[node_id] = None
        return nodes

    def _parse_subgraph(self, defaults: _Defaults, depth: int) -> Job[_NodeSet]:
        """Parse a subgraph, or a reference to a named subgraph, and return its nodes."""
        tokens = self._tokens
        name = ""
        if tokens.accept_token("subgraph") and tokens.kind == "id":
            name = self._parse_id()
        nodes = self._named_subgraphs.setdefault(name, {}) if name else {}
        if tokens.kind == "{" or not name:
            block_nodes = yield from self._parse_block(defaults, depth + 1)
            nodes |= block_nodes
        return nodes

    def _parse_attributes(self) -> _Attributes:
        """Parse zero or more `[key=value, ...]` lists. `pos` is split into `x` and `y`."""
        tokens = self._tokens
        attributes = {}
        while tokens.accept_token("["):
            while not tokens.accept_token("]"):
                key = self._parse_id()
                attributes[key] = self._parse_id() if tokens.accept_token("=") else "true"
                tokens.accept_token(",", ";")
        position = _POSITION_PATTERN.match(attributes.pop("pos", ""))
        if position:
            attributes |= position.groupdict()
        if attributes.get("label") == _NODE_ID_LABEL:
            del attributes["label"]
        return attributes

    def _parse_id(self) -> str:
        """Parse an identifier, which may be a concatenation with `+`."""
        identifier = self._tokens.expect_token("id")
        while self._tokens.accept_token("+"):
            identifier += self._tokens.expect_token("id")
        return identifier

    def _add_edges(self, chain: list[_NodeSet], attributes: _Attributes) -> None:
        """Connect each node of each set in `chain` to each node of the next set."""
        attributes = {key: value for key, value in attributes.items() if key not in ("x", "y")}
        for sources, targets in itertools.pairwise(chain):
            self._edge_count += len(sources) * len(targets)
            check_size_limits(edge_count=self._edge_count)
            for source, target in itertools.product(sources, targets):
                self._collector.add_edge(source, target, attributes)


def read_dot(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read a DOT file with one graph. Style attributes are excluded from the features."""
    text = read_text(path)
    collector = GraphCollector()
    with add_line_to_errors(text) as cursor:
        yield from _Parser(_Tokenizer(text, cursor), collector).parse_graph()
    if "weight" in collector.edge_columns.values:
        collector.edge_columns.defaults["weight"] = "1"
    raw_graph = collector.build_raw_graph()
    raw_graph.excluded_columns |= dict.fromkeys(_DRAWING_ATTRIBUTES, DRAWING_REASON)
    return raw_graph


FORMAT = FileFormat(
    title="DOT", patterns=("*.dot", "*.gv"), read_graph=read_dot, signature=_SIGNATURE.encode()
)
