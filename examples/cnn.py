"""A small residual image classifier."""

import torch
from torch import Tensor, nn


class SmallCNN(nn.Module):
    def __init__(self, channels: int = 16, classes: int = 10) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, channels, 3, padding=1, bias=False)
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.head = nn.Linear(channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images).relu()
        features = features + self.conv(features)
        pooled = features.mean(dim=(2, 3))
        logits: Tensor = self.head(pooled)
        return logits


def example_inputs() -> Tensor:
    return torch.randn(8, 3, 32, 32)
