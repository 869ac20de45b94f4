"""Replay of a training step as one CUDA graph, if that is faster than launching each kernel."""

import time
from collections.abc import Callable

import torch

WARMUP_STEPS = 3


class CudaGraphStep[T]:
    """A callable that executes `step` exactly once per call.

    The first `WARMUP_STEPS` calls run eagerly, and as many replay the captured graph. All later
    calls use the faster of the two. A replay overwrites the tensors that the previous one returned.

    Args:
        step: A function with static shapes that does not synchronize with the host.
        generator: The random number generator that `step` uses.
    """

    def __init__(self, step: Callable[[], T], generator: torch.Generator) -> None:
        self._step = step
        self._generator = generator
        # Capture requires a non-default stream on which the step has already run.
        self._stream = torch.cuda.Stream()
        self._durations: list[float] = []
        self._graph: torch.cuda.CUDAGraph | None = None
        self._static_result: T | None = None

    def __call__(self) -> T:
        """Execute the step, wait for the device, and return the step's result."""
        if len(self._durations) == WARMUP_STEPS:
            self._capture_graph()
        start_time = time.perf_counter()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._launch_step()
        self._stream.synchronize()
        if len(self._durations) < 2 * WARMUP_STEPS:
            self._record_duration(time.perf_counter() - start_time)
        return result

    def _capture_graph(self) -> None:
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        # Other jobs may use the GPU from their own threads during the capture.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._static_result = self._step()
        self._graph = graph

    def _launch_step(self) -> T:
        if self._graph is None:
            return self._step()
        self._graph.replay()
        assert self._static_result is not None
        return self._static_result

    def _record_duration(self, seconds: float) -> None:
        """Store a step's duration. After the last timed step, discard the graph if it is slower."""
        self._durations.append(seconds)
        if len(self._durations) < 2 * WARMUP_STEPS:
            return
        eager_seconds = min(self._durations[:WARMUP_STEPS])
        replay_seconds = min(self._durations[WARMUP_STEPS:])
        if replay_seconds > eager_seconds:
            self._graph = None
            self._static_result = None
