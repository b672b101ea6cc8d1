"""The Numba kernels that turn points into events, windows and features."""
