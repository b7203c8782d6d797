"""The user's own network as a member, and its description as plain data."""

import warnings
import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from threading import Lock

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from common.classes import CLASSES
from common.errors import InputError
from common.model.file import ModelCard
from common.model.front_end import DETAILS, SHAPE
from common.model.layout import MEAN, Shape, Traced
from common.settings.method import Training
from common.user_code import load, short
from station.inference.graph import DETAILS_INPUT, INPUT, OPSET, Graph
from station.inference.runtime import session
from station.training.member import Network

_global_generator = Lock()


class OwnNetwork(Network):
    """The module that `source` makes, in float32 as it comes, with a last layer that can grow."""

    def __init__(self, card: ModelCard, source: str | None, rng: np.random.Generator) -> None:
        super().__init__(card)
        assert card.network
        if not source:
            raise InputError(f"this model can be trained only with its code: set `network`, once '{card.network.name}'")
        self.rng, self.details = rng, None
        with _seeded(rng):
            self.body, _, self.fc = _taken_apart(source, len(card.classes))
        if _shapes(self.body) != card.network.shapes:
            raise InputError(f"network {source}: it has other layers than the model that is being trained")

    def features(self, images: Tensor, details: Tensor) -> Tensor:
        with _seeded(self.rng):  # for its dropout
            return self.body(images.contiguous())

    def floats(self) -> dict[str, Tensor]:
        return dict(zip(self.card.slots, [*_floats(self.body).values(), *self.fc.state_dict().values()], strict=True))

    def stages(self) -> dict[str, nn.Module]:
        return dict(self.body.named_children())

    def turnable(self) -> list[Tensor]:
        """As in ResNet18: the full convolutions that a BatchNorm follows, outside `layer4`."""
        names, own = list(_floats(self.body)), dict(self.body.named_parameters())
        before = [name for name, later in zip(names, names[3:], strict=False) if later.endswith(MEAN) and name in own]
        kernels = [own[name] for name in before if not name.startswith("layer4")]
        return [kernel for kernel in kernels if kernel.ndim == 4 and kernel.shape[1] > 1 and kernel.any()]

    def begin_training(self, training: Training, rng: np.random.Generator) -> None:
        super().begin_training(training, rng)
        self.rng = rng


def trace(source: str) -> Traced:
    """It is checked against torch, with other weights than those that it was traced with."""
    with _seeded(np.random.default_rng(0)), torch.no_grad():
        body, head, last = _taken_apart(source, len(CLASSES))
        images = torch.randn(3, *SHAPE)
        try:
            traced = Traced(
                name=short(source), shapes=_shapes(body), head=head, features=last.in_features, graph=_graph(body)
            )
            expected = _jolted(body)(images).numpy()
            flat = torch.cat([tensor.flatten() for tensor in _floats(body).values()]).numpy()
            graph, card = Graph(), ModelCard(classes=CLASSES, width=1, input="iq", network=traced)
            given = {INPUT: images.numpy(), DETAILS_INPUT: np.zeros((len(images), DETAILS), np.float32)}
            [found] = session(graph.model({graph.features(flat, card): card.features})).run(None, given)
            if not np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected):
                raise ValueError("it then answers otherwise than in torch")
        except Exception as error:
            raise InputError(
                f"network {source}: it cannot be written as ONNX, in which stations use it: {error}"
            ) from None
    return traced


def _taken_apart(source: str, classes: int) -> tuple[nn.Module, str, nn.Linear]:
    """All but the last layer, that layer's name, and the layer."""
    make, outputs = load(source), []
    try:
        module = make(num_classes=classes).eval()
        linear = {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
        hooks = [
            layer.register_forward_hook(lambda _, __, output, name=name: outputs.append((name, output)))
            for name, layer in linear.items()
        ]
        with torch.no_grad():
            logits = module(torch.zeros(2, *SHAPE))
    except Exception as error:
        raise InputError(
            f"network {source}: called with `num_classes`, it must give a torch module that takes {SHAPE}: {error!r}"
        ) from None
    for hook in hooks:
        hook.remove()
    name = next((name for name, output in outputs if output is logits), None)
    if not name or linear[name].bias is None or logits.shape != (2, classes):
        raise InputError(f"network {source}: its last step must be an nn.Linear with a bias and `num_classes` outputs")
    module.set_submodule(name, nn.Identity())
    return module, name, linear[name]


def _graph(body: nn.Module) -> str:
    file = BytesIO()
    with warnings.catch_warnings(action="ignore"):  # torch's newer exporter needs another package, and many seconds.
        torch.onnx.export(
            _jolted(body),
            (torch.randn(2, *SHAPE),),
            file,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            opset_version=OPSET,
            input_names=[INPUT],
            dynamic_axes={INPUT: {0: "snapshots"}},
        )
    graph, weights = onnx.load_from_string(file.getvalue()).graph, _floats(body)
    constants = [tensor for tensor in graph.initializer if tensor.name not in weights]
    bare = onnx.GraphProto(node=graph.node, initializer=constants, output=graph.output)
    return b64encode(zlib.compress(bare.SerializeToString())).decode()


def _jolted(body: nn.Module) -> nn.Module:
    """No two tensors stay equal: the exporter would keep only one of them."""
    for tensor in _floats(body).values():
        tensor.add_(1e-3 * torch.rand(tensor.shape) - 4e-4)
    return body


def _floats(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in module.state_dict().items() if tensor.is_floating_point()}


def _shapes(body: nn.Module) -> tuple[tuple[str, Shape], ...]:
    return tuple((name, tuple(tensor.shape)) for name, tensor in _floats(body).items())


@contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    """Modules draw from torch's one generator, so members take turns at it. Their backward passes still overlap."""
    with _global_generator, torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield
