"""One member of the ensemble: torchvision's ResNet18, and its weights as one flat array."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock, ResNet

from common.model_file import ModelCard

SMALL_MAP = 8  # cells
VECTOR_LANES = 16
FIRST_OPENING = 0.3


class Network(ResNet):
    """ResNet18 with every channel count scaled by `width`. At 1.0 its state dict is torchvision's."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__(BasicBlock, [1, 1, 1, 1])  # The layers are built again below, at the right width.
        self.inplanes = stem = round(64 * card.width)
        self.conv1 = nn.Conv2d(3, stem, kernel_size=7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(stem)
        for stage in range(4):
            layer = self._make_layer(BasicBlock, stem << stage, blocks=2, stride=2 if stage else 1)
            setattr(self, f"layer{stage + 1}", layer)
            for block in layer:
                block.conv1, block.conv2 = SmallMapConv.like(block.conv1), SmallMapConv.like(block.conv2)
            if stage and (channels := stem << (stage - 1)) < VECTOR_LANES:
                layer[0].downsample[0] = NarrowShortcut(channels, 2 * channels, kernel_size=1, bias=False)
        self.fc = nn.Linear(self.inplanes, len(card.classes))
        self.card = card

    def features(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=has_bfloat16(), cache_enabled=False):
            maps = self.maxpool(self.relu(self.bn1(self.conv1(images))))
            maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        return maps.float().mean(dim=(2, 3))

    def head(self, features: Tensor) -> Tensor:
        return self.with_unknown(self.fc(features))

    def with_unknown(self, logits: Tensor) -> Tensor:
        return functional.pad(logits, (0, int(self.card.open_set)))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))


class SmallMapConv(nn.Conv2d):
    """A 3 x 3 convolution that becomes one matrix product on the tiny maps of the late stages.

    The result is the same. oneDNN's backward pass is slow there, and most taps would meet only padding.
    """

    kept: tuple[object, Tensor] | None = None

    @classmethod
    def like(cls, conv: nn.Conv2d) -> "SmallMapConv":
        return cls(conv.in_channels, conv.out_channels, 3, conv.stride[0], padding=1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        height, width = maps.shape[2:]
        if height * width > SMALL_MAP or maps.is_cuda:
            return super().forward(maps)
        rows, columns = (torch.arange(size + 2).unfold(0, 3, self.stride[0]) for size in (height, width))
        taps = slice(1, 1 + width) if len(columns) == 1 else slice(None)
        patches = functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).index_select(1, rows.flatten())
        patches = patches.index_select(2, columns[:, taps].flatten())
        patches = patches.unflatten(2, (len(columns), -1)).unflatten(1, (-1, 3)).transpose(2, 3)
        return functional.linear(patches.flatten(3), self._matrix(taps)).permute(0, 3, 1, 2)

    def _matrix(self, taps: slice) -> Tensor:
        """Cutting the taps out copies the kernel, which a frozen stage needs to do only once."""
        state = taps, self.weight._version
        if self.kept and self.kept[0] == state and not self.weight.requires_grad:
            return self.kept[1]
        matrix = self.weight.permute(0, 2, 3, 1)[:, :, taps].flatten(1)
        self.kept = None if self.weight.requires_grad else (state, matrix)
        return matrix


class NarrowShortcut(nn.Conv2d):
    """A 1 x 1 convolution of stride 2. oneDNN's own corrupts memory with fewer channels than a vector holds."""

    def forward(self, maps: Tensor) -> Tensor:
        return functional.linear(maps[:, :, ::2, ::2].permute(0, 2, 3, 1), self.weight.flatten(1)).permute(0, 3, 1, 2)


@cache
def device() -> torch.device:
    # Members run side by side, one thread each. That is faster, and the weights do not depend on the core count.
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 natively. Emulated, it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def to_device(array: np.ndarray) -> Tensor:
    tensor = torch.from_numpy(array).to(device())
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def new_network(card: ModelCard, rng: np.random.Generator) -> Network:
    """He-initialised, with every residual branch nearly closed, so that training starts from a shallow network."""
    network = blank_network(card)
    for name, tensor in floats(network).items():
        if tensor.ndim > 1:
            deviation = (2 / tensor[0].numel()) ** 0.5 if tensor.ndim == 4 else 0.01
            tensor.copy_(torch.from_numpy(rng.standard_normal(tensor.shape, np.float32) * deviation))
        else:
            tensor.fill_(FIRST_OPENING if name.endswith("bn2.weight") else name.endswith(("weight", "running_var")))
    return network


def from_flat(flat: np.ndarray, card: ModelCard) -> Network:
    network, start = blank_network(card), 0
    for tensor in floats(network).values():
        tensor.copy_(torch.tensor(flat[start : start + tensor.numel()]).view(tensor.shape))
        start += tensor.numel()
    return network


def to_flat(network: Network) -> np.ndarray:
    """Every float of the state dict, in its order. The last layer's weights and biases come last."""
    return torch.cat([tensor.flatten() for tensor in floats(network).values()]).cpu().numpy()


def floats(network: Network) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in network.state_dict().items() if tensor.is_floating_point()}


def blank_network(card: ModelCard) -> Network:
    with torch.device("meta"):
        network = Network(card)
    return network.to(memory_format=torch.channels_last).to_empty(device=device()).eval()
