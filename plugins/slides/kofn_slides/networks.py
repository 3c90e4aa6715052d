"""Pretrained networks of timm and Transformers, in one shape: normalised images in, a vector for each out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from kofn_slides.sources import Source


@dataclass(frozen=True)
class Network:
    """A module, with the side and the normalisation of the images that it was trained on."""

    module: torch.nn.Module
    size: int
    mean: Sequence[float]
    std: Sequence[float]


def load_network(source: Source, arguments: Mapping[str, Any]) -> Network:
    if source.is_timm:
        return _from_timm(source, arguments)
    return _from_transformers(source, arguments)


def _from_timm(source: Source, arguments: Mapping[str, Any]) -> Network:
    import timm

    module = timm.create_model(source.name, pretrained=True, **{**arguments, "num_classes": 0})
    config = timm.data.resolve_model_data_config(module)
    return Network(module, arguments.get("img_size", config["input_size"][-1]), config["mean"], config["std"])


def _from_transformers(source: Source, arguments: Mapping[str, Any]) -> Network:
    import transformers

    where: dict[str, Any] = {"revision": source.revision, "trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(source.name, **where)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # It warns of an unused head or pooler as of a fault.
    try:
        model, loading = transformers.AutoModel.from_pretrained(
            source.name, **where, dtype=torch.float32, output_loading_info=True, **arguments
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    module = _Pooled(getattr(model, "vision_model", model))
    # Transformers fills absent weights with random ones, which only an unused pooler may have.
    if absent := [key for key in loading["missing_keys"] if not (module.has_class_token and "pooler" in key)]:
        raise ValueError(f"its files lack {len(absent)} weights, such as {min(absent)}")
    size = processor(torch.zeros(3, 256, 256, dtype=torch.uint8), return_tensors="pt").pixel_values.shape[-1]
    if not processor.do_normalize:
        return Network(module, size, (0, 0, 0), (1, 1, 1))
    return Network(module, size, processor.image_mean, processor.image_std)


class _Pooled(torch.nn.Module):
    """A Transformers model's class token, or its pooled output where it has none."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model
        self.has_class_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=images)
        if self.has_class_token:
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)
