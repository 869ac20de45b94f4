import numpy as np
import pytest
from support.backends import requires_cuda

import explorer
from explorer.models import get_node_models
from explorer.training import node_trainer


@requires_cuda
@pytest.mark.parametrize("model_name", get_node_models())
def test_replayed_step_matches_eager_step(blocks, model_name, monkeypatch):
    settings = {"depth": 3, "epochs": 12, "device": "cuda"}
    if "dropout" in get_node_models()[model_name].used_settings:
        settings["dropout"] = 0
    replayed_result = explorer.train(blocks, model_name, **settings)
    monkeypatch.setattr(node_trainer, "supports_cuda_graphs", lambda: False)
    eager_result = explorer.train(blocks, model_name, **settings)
    assert np.allclose(replayed_result.history[:, :2], eager_result.history[:, :2], rtol=1e-2)
