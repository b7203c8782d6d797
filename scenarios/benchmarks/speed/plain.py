"""The baselines' PyTorch, as its tutorials write it: torchvision's ResNet18, eager, in float32."""

from typing import Any

import numpy as np
import torch
import torchvision
from torch.utils.data import DataLoader, TensorDataset

from common.classes import CLASSES
from common.settings.method import Training


def resnet(device: str = "cpu") -> torch.nn.Module:
    return torchvision.models.resnet18(num_classes=len(CLASSES)).to(device)


def train(network: torch.nn.Module, images: np.ndarray, labels: np.ndarray, training: Training) -> None:
    device, data = next(network.parameters()).device, TensorDataset(torch.tensor(images), torch.tensor(labels))
    sampler = torch.utils.data.RandomSampler(data, replacement=True, num_samples=training.steps * training.batch)
    optimizer = torch.optim.AdamW(network.parameters())
    network.train()
    for batch, truth in DataLoader(data, training.batch, sampler=sampler, pin_memory=device.type == "cuda"):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(batch.to(device)), truth.to(device)).backward()
        optimizer.step()


@torch.no_grad()
def predict(networks: list[Any], images: np.ndarray, details: np.ndarray) -> torch.Tensor:
    """(members, images, classes): the logits. Each network is `resnet()` with a member's `details` layer."""

    def logits(net: Any, batch: torch.Tensor, its_details: torch.Tensor) -> torch.Tensor:
        maps = net.layer2(net.layer1(net.maxpool(net.relu(net.bn1(net.conv1(batch))))))
        maps = net.layer4(net.layer3(maps + net.details(its_details)[..., None, None]))
        return net.fc(net.avgpool(maps).flatten(1))

    batches = list(zip(torch.tensor(images).split(64), torch.tensor(details).split(64), strict=True))
    return torch.stack([torch.cat([logits(network.eval(), *batch) for batch in batches]) for network in networks])
