import subprocess
import sys

import pytest

from explorer.core.errors import InputError
from explorer.models import (
    find_model,
    get_graph_models,
    get_models,
    get_node_model,
    get_node_models,
)
from explorer.tasks.base import TaskLevel


def test_registry_lists_node_models_before_graph_models():
    assert list(get_graph_models()) == ["patchy-san", "patchy-san-edges", "wl-kernel", "gin"]
    assert list(get_models()) == [*get_node_models(), *get_graph_models()]
    assert find_model("gcn").level is TaskLevel.NODE
    assert find_model("gin").level is TaskLevel.GRAPH


def test_node_model_lookup_rejects_a_graph_model():
    with pytest.raises(InputError, match=r"one of mlp, gcn, .*, concept-bottleneck, not 'gin'"):
        get_node_model("gin")


def test_registries_load_without_torch_or_scikit_learn():
    script = (
        "import sys; sys.modules.update(torch=None, sklearn=None);"
        "from explorer.models import get_models; get_models();"
        "from explorer.tasks import get_task_types; get_task_types()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
