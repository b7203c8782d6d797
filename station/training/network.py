"""ResNet18 as a torch module, the making of any member, and its weights as one flat array."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from common.model.file import ModelCard
from common.model.layout import BATCH_NORM_EPSILON, DETAIL_STAGE, POOL_SIZE, POOL_STRIDE, Layer, ResidualBlock, resnet18
from station.training.member import Network
from station.training.own_network import OwnNetwork

SMALL_MAP = 8  # cells
VECTOR_LANES = 16
FIRST_OPENING = 0.3
DETAIL_WEIGHT = 0.3


class ResNet(Network):
    """At width 1.0, its state dict is that of torchvision's ResNet18, and `details.weight`."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__(card)
        resnet = resnet18(card.width)
        self.conv1, self.bn1 = _modules(resnet.stem)
        self.layer1, self.layer2, self.layer3, self.layer4 = (nn.Sequential(*map(Residual, s)) for s in resnet.stages)
        self.details = nn.Linear(card.details, card.detail_channels, bias=False) if card.details else None
        self.fc = nn.Linear(card.features, len(card.classes))

    def features(self, images: Tensor, details: Tensor) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=has_bfloat16(), cache_enabled=False):
            maps = functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), POOL_SIZE, POOL_STRIDE, POOL_SIZE // 2)
            for number, stage in enumerate((self.layer1, self.layer2, self.layer3, self.layer4)):
                if self.details and number == DETAIL_STAGE:
                    maps = maps + self.details(details)[..., None, None]
                maps = stage(maps)
        return maps.float().mean(dim=(2, 3))

    def floats(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in self.state_dict().items() if tensor.is_floating_point()}

    def stages(self) -> dict[str, nn.Module]:
        return dict(self.named_children())

    def turnable(self) -> list[Tensor]:
        """The last stage holds three quarters of the weights: making its steps orthogonal costs more than it gains."""
        return [own for name, own in self.named_parameters() if own.ndim == 4 and not name.startswith("layer4")]


class Residual(nn.Module):
    def __init__(self, block: ResidualBlock) -> None:
        super().__init__()
        self.conv1, self.bn1 = _modules(block.first)
        self.conv2, self.bn2 = _modules(block.second)
        self.downsample = nn.Sequential(*_modules(block.shortcut)) if block.shortcut else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())).add_(self.downsample(maps)).relu_()


def _modules(layer: Layer) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    narrow = layer.size == 1 and layer.inputs < VECTOR_LANES
    kind = SmallMapConv if layer.size == 3 else NarrowShortcut if narrow else nn.Conv2d
    convolution = kind(layer.inputs, layer.rows, layer.size, layer.stride, padding=layer.size // 2, bias=False)
    return convolution, nn.BatchNorm2d(layer.rows, BATCH_NORM_EPSILON)


class SmallMapConv(nn.Conv2d):
    """A 3 x 3 convolution that becomes one matrix product on the tiny maps of the late stages.

    The result is the same. oneDNN's backward pass is slow there, and most taps would meet only padding.
    """

    def forward(self, maps: Tensor) -> Tensor:
        height, width = maps.shape[2:]
        if height * width > SMALL_MAP or maps.is_cuda:
            return super().forward(maps)
        rows, columns = (torch.arange(size + 2).unfold(0, 3, self.stride[0]) for size in (height, width))
        taps = slice(1, 1 + width) if len(columns) == 1 else slice(None)
        patches = functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).index_select(1, rows.flatten())
        patches = patches.index_select(2, columns[:, taps].flatten())
        patches = patches.unflatten(2, (len(columns), -1)).unflatten(1, (-1, 3)).transpose(2, 3)
        matrix = self.weight.permute(0, 2, 3, 1)[:, :, taps].flatten(1)
        return functional.linear(patches.flatten(3), matrix).permute(0, 3, 1, 2)


class NarrowShortcut(nn.Conv2d):
    """A 1 x 1 convolution of stride 2. oneDNN's own corrupts memory with fewer channels than a vector holds."""

    def forward(self, maps: Tensor) -> Tensor:
        return functional.linear(maps[:, :, ::2, ::2].permute(0, 2, 3, 1), self.weight.flatten(1)).permute(0, 3, 1, 2)


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 natively. Emulated, it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and torch.backends.mkldnn.is_available()


def to_device(array: np.ndarray) -> Tensor:
    tensor = torch.from_numpy(array).to(device())
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def new_network(card: ModelCard, rng: np.random.Generator, source: str | None = None) -> Network:
    """He-initialised, with every residual branch nearly closed, so that training starts from a shallow network.

    The user's own network starts as it likes. Its `source` comes from the scenario, and never from a model's card.
    """
    if card.network:
        return OwnNetwork(card, source, rng).to(device()).eval()
    network = blank_network(card)
    for name, tensor in network.floats().items():
        if tensor.ndim > 1:
            deviation = (
                DETAIL_WEIGHT
                if name == "details.weight"
                else (2 / tensor[0].numel()) ** 0.5
                if name != "fc.weight"
                else 0.01
            )
            tensor.copy_(torch.from_numpy(rng.standard_normal(tensor.shape, np.float32) * deviation))
        else:
            tensor.fill_(FIRST_OPENING if name.endswith("bn2.weight") else name.endswith(("weight", "running_var")))
    return network


def from_flat(flat: np.ndarray, card: ModelCard, source: str | None = None) -> Network:
    network = new_network(card, np.random.default_rng(0), source) if card.network else blank_network(card)
    for tensor, slot in zip(network.floats().values(), card.slots.values(), strict=True):
        tensor.copy_(torch.tensor(slot.of(flat)))
    return network


def to_flat(network: Network) -> np.ndarray:
    """Every float of the state dict, in its order. The last layer's weights and biases come last."""
    return torch.cat([tensor.flatten() for tensor in network.floats().values()]).cpu().numpy()


def blank_network(card: ModelCard) -> Network:
    with torch.device("meta"):
        network = ResNet(card)
    return network.to(memory_format=torch.channels_last).to_empty(device=device()).eval()
