"""A BERT-style encoder layer. It has no example inputs, so they are worked out."""

from torch import Tensor, nn


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (width // heads) ** -0.5
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        batch, length, width = states.shape
        packed = self.qkv(states).view(batch, length, 3, self.heads, -1)
        query, key, value = packed.permute(2, 0, 3, 1, 4).unbind()
        scores = query @ key.transpose(-1, -2) * self.scale
        mixed = (scores.softmax(dim=-1) @ value).transpose(1, 2)
        result: Tensor = self.out(mixed.reshape(batch, length, width))
        return result


class EncoderLayer(nn.Module):
    def __init__(self, width: int = 64, heads: int = 4) -> None:
        super().__init__()
        self.attention = SelfAttention(width, heads)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Dropout(0.1)
        )
        self.output_norm = nn.LayerNorm(width)

    def forward(self, states: Tensor) -> Tensor:
        states = self.attention_norm(states + self.attention(states))
        result: Tensor = self.output_norm(states + self.feed_forward(states))
        return result
