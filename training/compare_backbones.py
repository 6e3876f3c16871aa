"""Compare backbones for `fovea`: `python -m training.compare_backbones EXPORT...`.

The same readout is trained on each backbone's features of the first images of each open part.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import torch
import torchvision
from dinov2 import PATCH_PX
from fovea_inputs import Backbone
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from harness.support import resources
from harness.support.downloads import fetch, hub_address
from training.fit_fovea import SETTINGS, load_dinov2, validate
from training.fovea_samples import ViewedImage, make_samples, recorded_images

IMAGES_PER_SET = 100
RESNET_SHA256 = {
    "resnet18": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    "resnet50": "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
}


def load_resnet(name: str) -> Backbone:
    """Return a backbone that gives a pretrained ResNet's last three stages on DINOv2's grid."""
    address = hub_address(f"timm/{name}.a1_in1k", "model.safetensors")
    checksum = f"sha256:{RESNET_SHA256[name]}"
    path = fetch(address, checksum, name, f"{name}.safetensors", resources.cache("training"))
    network = torchvision.models.get_model(name).eval()
    network.load_state_dict(load_file(path))
    stem = torch.nn.Sequential(network.conv1, network.bn1, network.relu, network.maxpool)

    def backbone(images: Tensor) -> Tensor:
        grid = [side // PATCH_PX for side in images.shape[2:]]
        activations = network.layer1(stem(images))
        outputs = []
        for stage in (network.layer2, network.layer3, network.layer4):
            activations = stage(activations)
            on_grid = functional.interpolate(activations, grid, mode="bilinear", antialias=True)
            features = on_grid.permute(0, 2, 3, 1)
            outputs.append(functional.layer_norm(features, features.shape[-1:]))
        return torch.cat(outputs, dim=3)

    return backbone


def first_images(exports: Sequence[Path]) -> Iterator[ViewedImage]:
    """Yield the first `IMAGES_PER_SET` open images of each export, none of them to be mirrored."""
    for export in exports:
        for viewed in islice(recorded_images([export]), IMAGES_PER_SET):
            yield viewed._replace(may_mirror=False)


def main(exports: Sequence[Path]) -> None:
    """Print each backbone's CPU time for an image, and its gain on each export."""
    backbones = {name: load_resnet(name) for name in RESNET_SHA256}
    backbones["dinov2-small"] = load_dinov2()
    for name, backbone in backbones.items():
        started = time.process_time()
        samples = make_samples(first_images(exports), backbone)
        seconds = (time.process_time() - started) / len(samples)
        gains = validate(samples, SETTINGS[0])
        print(f"{name}: {seconds:.2f} s an image, {gains} bits", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
