"""An LSTM whose steps are pooled by additive attention. The main block gives its inputs."""

import torch
from torch import Tensor, nn


class AttentiveLSTM(nn.Module):
    def __init__(self, vocabulary: int, hidden: int = 32, classes: int = 4) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, hidden)
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.score = nn.Linear(hidden, 1)
        self.head = nn.Linear(hidden, classes)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        states, _ = self.lstm(self.embedding(tokens))
        weights = self.score(states.tanh()).softmax(dim=1)
        return self.head((weights * states).sum(dim=1)), weights


if __name__ == "__main__":
    model = AttentiveLSTM(vocabulary=100)
    logits, attention = model(torch.randint(100, (2, 12)))
    print(logits.shape, attention.shape)
