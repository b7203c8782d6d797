"""The baselines' PyTorch, as its tutorials write it: torchvision's ResNet18, eager, in float32."""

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
def predict(networks: list[torch.nn.Module], images: np.ndarray) -> torch.Tensor:
    """(members, images, classes): the logits."""
    batches = torch.tensor(images).split(64)
    return torch.stack([torch.cat([network.eval()(batch) for batch in batches]) for network in networks])
