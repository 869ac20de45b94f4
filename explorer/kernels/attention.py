"""Graph attention over the entries of a CSR matrix: a row-wise softmax and its gradient.

A row is a target node and a column is a source node. The score of an entry is
LeakyReLU(source_scores[column] + target_scores[row]).
"""

import numpy as np

from explorer.kernels.jit import CsrArrays, jit_kernel

NEGATIVE_SLOPE = 0.2  # The negative slope of the leaky ReLU.
_MASKED_SCORE = -3e38  # Close to the lowest finite float32.


@jit_kernel
def compute_shifted_scores(
    matrix: CsrArrays, source_scores: np.ndarray, target_scores: np.ndarray, out: np.ndarray
) -> None:
    """Compute each entry's score minus the maximum score of its row.

    Args:
        matrix: The adjacency matrix. An entry whose value is zero is masked.
        source_scores: Each node's term as a source, shape (node_count,).
        target_scores: Each node's term as a target, shape (row_count,).
        out: The output, shape (entry_count,).
    """
    indptr, indices, values = matrix
    for row in range(len(target_scores)):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        max_score = np.float32(_MASKED_SCORE)
        for entry in range(start, stop):
            score = source_scores[np.uintp(indices[entry])] + target_scores[row]
            if values[entry]:
                score = max(score, np.float32(NEGATIVE_SLOPE) * score)
            else:
                score = np.float32(_MASKED_SCORE)
            out[entry] = score
            max_score = max(max_score, score)
        for entry in range(start, stop):
            out[entry] -= max_score


@jit_kernel
def normalize_csr_rows(indptr: np.ndarray, values: np.ndarray) -> None:
    """Scale the `values` of a CSR matrix in place so that each row sums to 1."""
    for row in range(len(indptr) - 1):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        row_sum = np.float32(0)
        for entry in range(start, stop):
            row_sum += values[entry]
        for entry in range(start, stop):
            values[entry] /= row_sum


@jit_kernel
def compute_score_gradients(
    matrix: CsrArrays,
    coefficients: np.ndarray,
    h: np.ndarray,
    output: np.ndarray,
    grad_output: np.ndarray,
    source_scores: np.ndarray,
    target_scores: np.ndarray,
    grad_source_scores: np.ndarray,
    grad_target_scores: np.ndarray,
) -> None:
    """Backpropagate from `output = matrix @ h` to the source and target scores.

    Args:
        matrix: The attention coefficients after dropout.
        coefficients: The attention coefficients before dropout, shape (entry_count,).
        h: The input features, shape (node_count, channels).
        output: The result of the forward pass, shape (row_count, channels).
        grad_output: The gradient of `output`.
        source_scores: Each node's term as a source, shape (node_count,).
        target_scores: Each node's term as a target, shape (row_count,).
        grad_source_scores: The output for `source_scores`. It must be zero on entry.
        grad_target_scores: The output for `target_scores`.
    """
    indptr, indices, dropout_coefficients = matrix
    for row in range(len(target_scores)):
        # The softmax's Jacobian subtracts the weighted mean of the coefficients' gradients.
        mean_grad = np.float32(0)
        grad_target = np.float32(0)
        for channel in range(h.shape[1]):
            mean_grad += grad_output[row, channel] * output[row, channel]
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            source = np.uintp(indices[entry])
            grad_coefficient = np.float32(0)
            for channel in range(h.shape[1]):
                grad_coefficient += grad_output[row, channel] * h[source, channel]
            slope = np.float32(
                1 if source_scores[source] + target_scores[row] > 0 else NEGATIVE_SLOPE
            )
            grad_score = slope * (
                dropout_coefficients[entry] * grad_coefficient - coefficients[entry] * mean_grad
            )
            grad_source_scores[source] += grad_score
            grad_target += grad_score
        grad_target_scores[row] = grad_target
