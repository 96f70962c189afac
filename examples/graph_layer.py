"""A layer of a graph convolutional network: python examples/graph_layer.py examples/roads.mtx"""

import sys

import numpy as np
import scipy.io

import sparse_opt


@sparse_opt.jit
def layer(graph, features, weights, bias):
    """Mixes the features of each node with its neighbours', scaled by their degrees."""
    scale = 1 / np.sqrt(1 + graph.sum(axis=1))[:, None]
    own = scale * (features @ weights)
    return np.maximum(scale * (graph @ own + own) + bias, 0)


def random_parameters(nodes, inputs=64, outputs=16):
    rng = np.random.default_rng(0)
    return rng.normal(size=(nodes, inputs)), rng.normal(size=(inputs, outputs)), rng.random(outputs)


if __name__ == "__main__":
    graph = scipy.io.mmread(sys.argv[1], spmatrix=False).tocsr()
    activations = layer(graph, *random_parameters(graph.shape[0]))
    print(f"{np.mean(activations > 0):.0%} of {activations.size} units are active")
