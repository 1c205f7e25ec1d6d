"""The fastest network peer for inspection. It needs OpenVINO and the group `networks`."""

from functools import cache

import cv2
import numpy as np
lazy import openvino
lazy import openvino.opset13 as ops
lazy import torch
lazy import torch.nn.functional as f
lazy from transformers import AutoModel

IMAGE_SIDE = 256
CORESET_FRACTION = 0.1  # anomalib's default
PROJECTION_DIMENSIONS = 128  # of the random projection in which the coreset is selected
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def convert_backbone():
    """Return a model from a (1, 256, 256, 3) uint8 image to (1024, 384) patch features."""

    class Backbone(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.resnet = AutoModel.from_pretrained("microsoft/resnet-18")

        def forward(self, image):
            scaled = (image / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
            first, second, third = self.resnet.encoder.stages[:3]
            fine = second(first(self.resnet.embedder(scaled.permute(0, 3, 1, 2))))
            fine, coarse = (f.avg_pool2d(each, 3, 1, 1) for each in (fine, third(fine)))
            coarse = f.interpolate(coarse, scale_factor=2, mode="bilinear")
            return torch.cat([fine, coarse], 1)[0].flatten(1).T

    example = torch.zeros((1, IMAGE_SIDE, IMAGE_SIDE, 3), dtype=torch.uint8)
    program = torch.export.export(Backbone().eval(), (example,))
    return openvino.convert_model(program, input=[example.shape])


def create_request(model):
    """Compile for one thread, at the precision that OpenVINO selects for this processor."""
    options = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
    return openvino.compile_model(model, "CPU", options).create_infer_request()


@cache
def get_backbone_request():
    return create_request(convert_backbone())


def resize_image(image: np.ndarray) -> np.ndarray:
    small = cv2.resize(image, (IMAGE_SIDE, IMAGE_SIDE), interpolation=cv2.INTER_AREA)
    return (small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB))[None]


def select_coreset(features: np.ndarray, count: int) -> list[int]:
    """Return `count` row indexes by greedy k-centre selection (Roth et al. 2022, Algorithm 1)."""
    shape = features.shape[1], PROJECTION_DIMENSIONS
    projected = features @ np.random.default_rng(0).standard_normal(shape, np.float32)
    squared_norms = (projected**2).sum(axis=1)
    indexes, min_distances = [0], np.full(len(features), np.inf, np.float32)
    while len(indexes) < count:
        last = indexes[-1]
        distances = squared_norms + squared_norms[last] - 2 * (projected @ projected[last])
        indexes.append(int(np.minimum(min_distances, distances, out=min_distances).argmax()))
    return indexes


class OpenVinoPatchCore:
    """PatchCore (Roth et al. 2022) on ResNet-18's second and third stages, with a coreset.

    The backbone and the nearest-neighbour search are one OpenVINO graph. An image's score is its
    largest patch distance, as for `photo_peers.PatchCore`.
    """

    def __init__(self, references: list[np.ndarray]) -> None:
        backbone = get_backbone_request()
        features = np.concatenate([backbone.infer(resize_image(each))[0] for each in references])
        bank = features[select_coreset(features, round(CORESET_FRACTION * len(features)))]
        model = convert_backbone().clone()
        patches = model.get_result().input_value(0)
        products = ops.matmul(patches, ops.constant(-2 * bank), False, True)
        distances = ops.add(
            ops.reduce_min(ops.add(products, ops.constant((bank**2).sum(axis=1)[None])), 1),
            ops.reduce_sum(ops.multiply(patches, patches), 1),
        )
        self.request = create_request(openvino.Model([distances], model.get_parameters()))

    def inspect(self, image: np.ndarray) -> tuple[float, np.ndarray]:
        """Return a score, and a 32x32 map of squared distances."""
        distances = self.request.infer(resize_image(image))[0]
        return float(distances.max()), distances.reshape(32, 32)
