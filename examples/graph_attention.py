"""A graph attention layer over a dense adjacency matrix. The model carries its own inputs."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class GraphAttention(nn.Module):
    def __init__(self, features: int = 12, hidden: int = 8) -> None:
        super().__init__()
        self.project = nn.Linear(features, hidden, bias=False)
        self.sender = nn.Parameter(torch.randn(hidden))
        self.receiver = nn.Parameter(torch.randn(hidden))

    def forward(self, nodes: Tensor, adjacency: Tensor) -> Tensor:
        hidden = self.project(nodes)
        scores = (hidden @ self.receiver)[:, None] + (hidden @ self.sender)[None, :]
        scores = functional.leaky_relu(scores, 0.2).masked_fill(~adjacency, float("-inf"))
        return functional.elu(scores.softmax(dim=1) @ hidden)

    def example_inputs(self) -> dict[str, Tensor]:
        self_loops = torch.eye(20, dtype=torch.bool)
        return {
            "nodes": torch.randn(20, self.project.in_features),
            "adjacency": self_loops | self_loops.roll(1, dims=0),
        }
