"""Pretrained networks of timm and Transformers, in one shape: tiles in, a vector for each out."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from kofn_slides.sources import Source


@dataclass(frozen=True)
class Network:
    """A module, and how its library prepares images for it.

    Attributes:
        size: The side of its images, in pixels.
        prepare: From a batch of RGB bytes of that size, channels first, to the module's input.
        settings: All that `prepare` depends on.
    """

    module: torch.nn.Module
    size: int
    prepare: Callable[[torch.Tensor], torch.Tensor]
    settings: str


def load_network(source: Source, arguments: Mapping[str, Any]) -> Network:
    if source.is_timm:
        return _from_timm(source, arguments)
    return _from_transformers(source, arguments)


def _from_timm(source: Source, arguments: Mapping[str, Any]) -> Network:
    import timm

    module = timm.create_model(source.name, pretrained=True, **{**arguments, "num_classes": 0})
    config = timm.data.resolve_model_data_config(module)
    mean, std = (
        255 * torch.tensor(config[key], dtype=torch.float32).view(-1, 1, 1) for key in ("mean", "std")
    )

    def prepare(images: torch.Tensor) -> torch.Tensor:
        return images.float().sub_(mean.to(images.device)).div_(std.to(images.device))

    size = arguments.get("img_size", config["input_size"][-1])
    return Network(module, size, prepare, repr((config["mean"], config["std"])))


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
    uncropped = {step: False for step in ("do_resize", "do_center_crop") if getattr(processor, step, False)}

    def prepare(images: torch.Tensor) -> torch.Tensor:
        return processor(list(images), **uncropped, return_tensors="pt").pixel_values.to(images.device)

    return Network(module, size, prepare, processor.to_json_string())


class _Pooled(torch.nn.Module):
    """A Transformers model's class token, or its pooled output where it has none."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model: Any = model
        self.has_class_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
        self.shuffles_patches = "noise" in inspect.signature(model.forward).parameters
        # A masked autoencoder hides patches, even when it is not learning.
        if hasattr(model.config, "mask_ratio"):
            model.config.mask_ratio = 0.0

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        in_order = {}
        if self.shuffles_patches and self.has_class_token:
            n_patches = self.model.embeddings.patch_embeddings.num_patches
            in_order["noise"] = torch.arange(n_patches, device=images.device).expand(len(images), -1).float()
        output = self.model(pixel_values=images, **in_order)
        if self.has_class_token:
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)
