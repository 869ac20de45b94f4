"""Loops compiled with numba. The tests compare each with a plain reference implementation.

Kernels are serial and release the GIL, because numba's own thread pool aborts when two threads
enter it. The `parallel` module distributes a large call over the cores instead.
"""
