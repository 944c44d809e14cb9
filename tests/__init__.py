import os

# Before NumPy loads. On inputs this small more threads only spin, and take the cores from other tests.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# The tests start hundreds of processes, and each would otherwise compile the source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
