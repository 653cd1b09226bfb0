"""`fast`: the small model for deployment, compiled with numba."""
