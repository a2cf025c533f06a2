"""As the program many_graphs, on PyTorch: many_graphs.py GRAPHS NODES"""

import json
import sys
import time

began_ns = time.perf_counter_ns()

import torch  # noqa: E402 - importing it is most of the start


def main() -> None:
    graphs, nodes = map(int, sys.argv[1:])
    values = torch.ones(1024, device="cuda")
    layers = (values.sin_, values.cos_, values.neg_, values.abs_)
    for layer in layers:
        layer()
    torch.cuda.synchronize()
    ready_ns = time.perf_counter_ns()

    recordings = [torch.cuda.CUDAGraph() for _ in range(graphs)]
    for recording in recordings:
        with torch.cuda.graph(recording):
            for node in range(nodes):
                layers[node % len(layers)]()
        recording.replay()
        torch.cuda.synchronize()
    graphs_ns = time.perf_counter_ns() - ready_ns
    print(json.dumps({"driver_start_ns": ready_ns - began_ns, "graphs_ns": graphs_ns}))


main()
