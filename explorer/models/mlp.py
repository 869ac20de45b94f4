"""A multilayer perceptron, the baseline that ignores the edges.

    H(l) = dropout(ReLU(H(l-1)·W(l) + b(l))), starting from X

It is `Gcn` with F = I, and has the same arguments and shapes.
"""

from explorer.models import NodeModelSpec
from explorer.models.gcn import Gcn

MODEL = NodeModelSpec(
    name="mlp",
    title="MLP",
    order=10,
    build=Gcn,
    used_settings=("hidden", "dropout"),
    defaults={"depth": 2},
    aggregation_scope="self",
    weightless_model="",
    min_depth=1,
    hops_per_layer=0,
)
