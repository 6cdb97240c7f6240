"""A training script. It is run to its first backward call, and so never writes its checkpoint."""

import argparse

import torch
from cnn import SmallCNN
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch", type=int, default=16)
    batch = parser.parse_args().batch

    model = SmallCNN()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(100):
        images, labels = torch.randn(batch, 3, 32, 32), torch.randint(10, (batch,))
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.save(model.state_dict(), "cnn.pt")


if __name__ == "__main__":
    main()
