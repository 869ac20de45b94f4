"""The operations of a forward pass, on every backend."""

import numpy as np
import pytest
import torch
from scipy import sparse
from support.backends import (
    BACKEND_NAMES,
    assert_outputs_and_gradients_close,
    get_backend_type,
    get_device,
)

from explorer.backends.context import create_context
from explorer.backends.torch_backend import Regularizers


def create_named_backend(backend_name, matrix, features, regularizers):
    backend_type = get_backend_type(backend_name)
    return backend_type(matrix, features, regularizers, seed=0, device=get_device(backend_name))


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
def test_attention_applies_edge_weights_and_ignores_explicit_zeros(backend_name):
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.random((9, 9)) + 0.1)
    matrix.data[1::4] = 0
    backend = create_named_backend(backend_name, matrix, np.eye(9), Regularizers())
    inputs = [
        torch.tensor(rng.normal(size=(9, channels)), device=backend.device).float().requires_grad_()
        for channels in (3, 1, 1)
    ]
    h, source_scores, target_scores = inputs
    scores = torch.nn.functional.leaky_relu(source_scores.T + target_scores, 0.2)
    coefficients = scores.exp() * torch.tensor(matrix.toarray()).to(h)
    expected = coefficients / coefficients.sum(1, keepdim=True) @ h

    output = create_context(backend).apply_attention(h, source_scores, target_scores)
    assert_outputs_and_gradients_close(output, expected, inputs)


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
@pytest.mark.parametrize("has_sparse_features", [False, True])
@pytest.mark.parametrize(
    ("operation_name", "mean_tolerance"),
    [("apply_activation", 0.03), ("dropout", 0.03), ("project_features", 0.3)],
)
def test_dropout_mask_is_unbiased_resampled_and_reused_in_backward(
    backend_name, has_sparse_features, operation_name, mean_tolerance
):
    identity = sparse.eye_array(200, format="csr", dtype=np.float32)
    features = identity if has_sparse_features else identity.toarray()
    regularizers = Regularizers(dropout=0.6, input_dropout=0.6)
    backend = create_named_backend(backend_name, identity, features, regularizers)
    ones = torch.ones(200, 200, device=backend.device, requires_grad=True)

    def run_training_pass():
        context = create_context(backend, training=True)
        return getattr(context, operation_name)(ones.clone())

    first_output = run_training_pass()
    second_output = run_training_pass()
    overlap = ((first_output > 0) & (second_output > 0)).float().mean().item()
    assert first_output.detach().unique().tolist() == pytest.approx([0, 2.5])
    assert first_output.mean().item() == pytest.approx(1, abs=mean_tolerance)
    assert overlap == pytest.approx(0.4**2, abs=0.08)
    (gradient,) = torch.autograd.grad(first_output.sum(), ones)
    torch.testing.assert_close(gradient, first_output)


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
def test_evaluation_context_is_unaffected_by_a_later_training_context(backend_name):
    identity = sparse.eye_array(20, format="csr", dtype=np.float32)
    regularizers = Regularizers(dropout=0.6, input_dropout=0.6)
    backend = create_named_backend(backend_name, identity, identity, regularizers)
    ones = torch.ones(20, 20, device=backend.device)
    context = create_context(backend)
    create_context(backend, training=True)
    assert torch.equal(context.dropout(context.project_features(ones)), ones)
