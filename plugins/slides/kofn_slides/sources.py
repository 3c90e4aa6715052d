"""Where a model's name leads, and which library loads it. Found without importing PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError

import kofn


@dataclass(frozen=True)
class Source:
    """A model as its library names it."""

    is_timm: bool
    name: str
    revision: str | None = None


def locate(model: str) -> Source:
    """Find a folder, a Hugging Face repository (`owner/name`, or `owner/name@revision`) or a name in timm."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        is_timm = _is_timm(folder / "config.json", model)
        return Source(is_timm, f"local-dir:{folder}" if is_timm else str(folder))
    if "/" not in model:
        return Source(True, model)
    name = model.removeprefix("hf-hub:").removeprefix("hf_hub:")
    repository, _, revision = name.partition("@")
    if _is_timm(_download_config(repository, revision or None), model):
        return Source(True, f"hf-hub:{name}")
    return Source(False, repository, revision or None)


def _download_config(repository: str, revision: str | None) -> Path:
    try:
        return Path(hf_hub_download(repository, "config.json", revision=revision))
    except GatedRepoError as error:
        raise kofn.InputError(
            f"The model {repository} is gated. Accept its terms at https://huggingface.co/{repository}, then "
            "run 'hf auth login' or set HF_TOKEN to a token of that account."
        ) from error
    except LocalEntryNotFoundError as error:
        raise kofn.InputError(
            f"The model {repository} is not on this computer, and Hugging Face did not answer or refused it. "
            "Check the connection and your token, or give `model` another name or a folder."
        ) from error
    except (OSError, HFValidationError) as error:
        raise kofn.InputError(
            f"The model {repository} is no folder, and Hugging Face gave no config.json under that name. "
            "Check its spelling; a private model needs HF_TOKEN."
        ) from error


def _is_timm(config: Path, model: str) -> bool:
    try:
        fields = json.loads(config.read_bytes())
    except (OSError, ValueError) as error:
        raise kofn.InputError(f"The model {model} has no readable config.json: {error}.") from error
    if not isinstance(fields, dict) or not {"architecture", "model_type"} & fields.keys():
        raise kofn.InputError(f"The config.json of {model} is neither timm's nor Transformers'.")
    return "architecture" in fields
