"""The least that a JIT compiler asks of cuda-pathfinder: the headers, and the run-time library."""

from cuda.pathfinder import find_nvidia_header_directory, load_nvidia_dynamic_lib

print(load_nvidia_dynamic_lib("cudart").abs_path)
headers = find_nvidia_header_directory("cudart")
print(headers)
raise SystemExit(headers is None)
