"""Real architectures, small enough to trace in a second: a model and its keyword inputs."""

import runpy

import torch
import transformers
from torch import nn

from tests.support.requirements import EXAMPLES

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
TEXT = {**SMALL, "vocab_size": 99}
DECODER = {**TEXT, "num_key_value_heads": 2, "use_cache": False}
SEQ2SEQ = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "use_cache": False}
SEQ2SEQ |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4, "vocab_size": 99}
SEQ2SEQ |= {"encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "pad_token_id": 0}
AUDIO = {**TEXT, "conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
AUDIO |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}


def text():
    return {"input_ids": torch.randint(3, 99, (2, 7)), "attention_mask": torch.ones(2, 7).long()}


def text_pair():
    return {**text(), "decoder_input_ids": torch.randint(3, 99, (2, 5))}


def images():
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


def audio():
    return {"input_values": torch.randn(2, 400)}


def speech():
    return {"input_features": torch.randn(2, 8, 20), "decoder_input_ids": torch.ones(2, 5).long()}


FROM_TRANSFORMERS = {
    "BertForMaskedLM": (TEXT, text),
    "RobertaForSequenceClassification": (TEXT, text),
    "AlbertModel": ({**TEXT, "embedding_size": 16}, text),
    "DebertaV2Model": ({**TEXT, "relative_attention": True, "pos_att_type": ["c2p", "p2c"]}, text),
    "GPT2LMHeadModel": (
        {"n_embd": 32, "n_layer": 2, "n_head": 4, "vocab_size": 99, "use_cache": False},
        text,
    ),
    "LlamaForCausalLM": (DECODER, text),
    "Gemma2Model": ({**DECODER, "head_dim": 8}, text),
    "GPTNeoXModel": ({**TEXT, "use_cache": False}, text),
    "BloomModel": (
        {"hidden_size": 32, "n_layer": 1, "n_head": 4, "vocab_size": 99, "use_cache": False},
        text,
    ),
    "T5Model": (
        {
            "d_model": 32,
            "d_kv": 8,
            "d_ff": 48,
            "num_layers": 1,
            "vocab_size": 99,
            "use_cache": False,
        },
        text_pair,
    ),
    "BartModel": (SEQ2SEQ, text_pair),
    "ViTForImageClassification": ({**SMALL, "image_size": 32, "patch_size": 8}, images),
    "SwinModel": (
        {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 4},
        images,
    ),
    "Dinov2Model": ({**SMALL, "image_size": 48, "patch_size": 8}, images),
    "ResNetForImageClassification": (
        {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 2]},
        images,
    ),
    "ConvNextModel": ({"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2}, images),
    "MobileNetV2Model": ({"image_size": 32, "depth_multiplier": 0.25}, images),
    "SegformerForSemanticSegmentation": ({"depths": [1] * 4, "decoder_hidden_size": 16}, images),
    "Wav2Vec2ForCTC": (AUDIO, audio),
    "WavLMModel": (AUDIO, audio),
    "WhisperModel": ({**SEQ2SEQ, "num_mel_bins": 8, "max_source_positions": 10}, speech),
}


LAYERS = {"n_embd": 32, "n_layer": 2, "n_head": 4, "vocab_size": 99}
VISION = {**SMALL, "image_size": 32, "patch_size": 8}
MORE_FROM_TRANSFORMERS = {
    "DistilBertModel": ({"dim": 32, "n_layers": 2, "n_heads": 4, "vocab_size": 99}, text),
    "ElectraForTokenClassification": (TEXT, text),
    "MPNetModel": (TEXT, text),
    "XLNetModel": ({"d_model": 32, "n_layer": 1, "n_head": 4, "vocab_size": 99}, text),
    "OPTForCausalLM": ({**TEXT, "ffn_dim": 48, "word_embed_proj_dim": 32}, text),
    "GPTJModel": ({**LAYERS, "rotary_dim": 4}, text),
    "FalconModel": (TEXT, text),
    "MistralForCausalLM": (DECODER, text),
    "MixtralModel": ({**DECODER, "num_local_experts": 4}, text),
    "Qwen2ForCausalLM": (DECODER, text),
    "Phi3Model": ({**DECODER, "pad_token_id": 0}, text),
    "MambaModel": ({"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 99}, text),
    "PegasusModel": (SEQ2SEQ, text_pair),
    "CLIPVisionModel": (VISION, images),
    "DeiTModel": (VISION, images),
    "BeitModel": (VISION, images),
    "RegNetModel": ({"hidden_sizes": [64, 128], "depths": [1, 1]}, images),
    "PoolFormerModel": ({"hidden_sizes": [8, 16, 16, 16], "depths": [1] * 4}, images),
    "HubertModel": (AUDIO, audio),
    "SEWModel": (AUDIO, audio),
    "Speech2TextModel": (
        {**SEQ2SEQ, "input_feat_per_channel": 20, "conv_channels": 16},
        speech,
    ),
}
"""Only captured: shape inference is measured on those above."""


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 8, 3, padding="same"), nn.GroupNorm(2, 8), nn.SiLU())
        self.middle = nn.Sequential(
            nn.MaxPool2d(2, ceil_mode=True), nn.Conv2d(8, 16, 3), nn.InstanceNorm2d(16)
        )
        self.up = nn.ConvTranspose2d(16, 8, 2, stride=2)
        self.head = nn.Sequential(
            nn.Conv2d(16, 2, 1), nn.Upsample(scale_factor=1.5, mode="bilinear")
        )

    def forward(self, pixel_values):
        skip = self.down(pixel_values)
        up = self.up(self.middle(skip))
        gap = skip.size(2) - up.size(2)
        return self.head(
            torch.cat([skip, nn.functional.pad(up, [gap // 2, gap - gap // 2] * 2)], 1)
        )


class MessagePassing(nn.Module):
    def __init__(self):
        super().__init__()
        self.message, self.update = nn.Linear(12, 6), nn.GRUCell(6, 6)

    def forward(self, nodes, edges):
        source, target = edges
        messages = self.message(torch.cat([nodes[source], nodes.index_select(0, target)], -1))
        degree = nodes.new_zeros(nodes.size(0)).scatter_add(
            0, target, torch.ones_like(target).float()
        )
        total = torch.zeros_like(nodes).index_add(0, target, messages)
        return self.update(total / degree.clamp(min=1)[:, None], nodes)


def _example(file, name, *arguments):
    return runpy.run_path(EXAMPLES / file)[name](*arguments)


def _from_transformers(name):
    settings, inputs = (FROM_TRANSFORMERS | MORE_FROM_TRANSFORMERS)[name]
    model_class = getattr(transformers, name)
    return model_class(model_class.config_class(**settings)).eval(), inputs()


ARCHITECTURES = {
    **{name: lambda name=name: _from_transformers(name) for name in FROM_TRANSFORMERS},
    "UNet": lambda: (UNet(), images()),
    "MessagePassing": lambda: (
        MessagePassing(),
        {"nodes": torch.randn(9, 6), "edges": torch.randint(9, (2, 20))},
    ),
    "AttentiveLSTM": lambda: (
        _example("lstm_attention.py", "AttentiveLSTM", 99),
        {"tokens": text()["input_ids"]},
    ),
    "GraphAttention": lambda: (
        model := _example("graph_attention.py", "GraphAttention"),
        model.example_inputs(),
    ),
    "Transformer": lambda: (
        nn.Transformer(16, 2, 1, 1, 24),
        {"src": torch.randn(5, 2, 16), "tgt": torch.randn(3, 2, 16)},
    ),
}
ALL_ARCHITECTURES = ARCHITECTURES | {
    name: lambda name=name: _from_transformers(name) for name in MORE_FROM_TRANSFORMERS
}


def as_function(name):
    """The model as a function that also takes its weights, so that a graph prints their types."""
    torch.manual_seed(0)
    model, inputs = ARCHITECTURES[name]()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train()

    def function(*tensors):
        result = model(**dict(zip(inputs, tensors, strict=False)))
        return result if isinstance(result, torch.Tensor) else result[0]

    return function, (*inputs.values(), *model.parameters(), *model.buffers())
