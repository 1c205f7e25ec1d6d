"""Cell descriptors from the first eight blocks of DINOv2-small (Oquab et al. 2024)."""

from importlib.util import find_spec

import numpy as np
lazy import torch
lazy from transformers import AutoModel

from .._core.features.cell_descriptors import CallbackDescriptor, Descriptor
from .._types import Floats, Size
from ..images.transfer import LUMA, linear_to_srgb

MODEL_NAME = "facebook/dinov2-small"
_CELL_SIZE = 21  # pixels of the canvas for each token; pooling its tokens loses accuracy
_BLOCKS = 3, 5, 7  # whose unit-length tokens are added
_CODES_PER_UNIT = 40  # gives distances about the size of the built-in descriptor's
_IMAGENET_MEAN, _IMAGENET_DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def _resize(layers: Floats, size: Size) -> Floats:
    """Not by the core, whose scratch memory on this thread is in use during the callback."""
    batch = torch.from_numpy(np.asarray(layers, np.float32))[None]
    resized = torch.nn.functional.interpolate(batch, size, mode="bilinear", antialias=True)
    return np.asarray(resized[0].numpy())


def load_dinov2() -> Descriptor:
    """Load the model, from the Hugging Face cache or hub, onto a GPU if there is one."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise ValueError(
            "descriptor is 'dinov2', which needs PyTorch and transformers; install photoalign "
            "with the extra [dinov2]"
        )
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    model = AutoModel.from_pretrained(MODEL_NAME).eval()
    model.encoder.layer = model.encoder.layer[: max(_BLOCKS) + 1]
    model.to(device)

    def describe_cells(luma: Floats, colour: Floats | None) -> Floats:
        rows, columns = (side // _CELL_SIZE for side in luma.shape)
        size = rows * model.config.patch_size, columns * model.config.patch_size
        tint = np.ones((3, 1, 1), np.float32)
        if colour is not None:
            tint = _resize((colour + 1e-4) / (np.tensordot(LUMA, colour, 1) + 1e-4), size)
        rgb = linear_to_srgb((_resize(luma[None], size) * tint).clip(0, 1)).transpose(1, 2, 0)
        pixels = ((rgb - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).astype(np.float32)
        with torch.inference_mode():
            tokens = model.embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device))
            outputs = [tokens := block(tokens) for block in model.encoder.layer]
            units = [torch.nn.functional.normalize(outputs[k][0, 1:], dim=1) for k in _BLOCKS]
            total = torch.stack(units).sum(0).cpu().numpy()
        return np.asarray(_CODES_PER_UNIT * total.reshape(rows, columns, -1))

    return CallbackDescriptor(describe_cells, model.config.hidden_size, _CELL_SIZE)
