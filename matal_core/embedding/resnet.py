"""The paper's encoder of WiFi packets."""

from __future__ import annotations

import math

import torch
from torch import nn
from torch.nn import functional

SIDE = 24
GROWTH = (1, 1, 2, 2, 4, 4, 8, 8)  # each block's channels, as a multiple of the first's
SIDES = (6, 6, 6, 3, 3, 2, 2, 1)  # of the picture that enters each block


class PacketStem(nn.Conv2d):
    """The first convolution, on a packet whose antennas are repeated to a square and resized to 24 by 24.

    All columns of that picture are equal, so only those outputs differ whose kernel meets the padding:
    the first two and the last. This computes four columns of twelve, each with its kernel's taps summed.
    """

    def __init__(self, tones: int, width: int) -> None:
        super().__init__(tones, width, 7, stride=2, padding=3, bias=False)

    def forward(self, packets: torch.Tensor) -> torch.Tensor:
        # Resizing is a product with a small matrix; on the packets themselves it is very slow on a GPU.
        antennas = torch.eye(packets.shape[1], device=packets.device)
        column = packets.mT @ functional.interpolate(antennas[None], SIDE, mode="linear")[0]
        taps = [self.weight[..., part].sum(-1) for part in (slice(3, 7), slice(1, 7), slice(7), slice(5))]
        first, second, inner, last = functional.conv1d(column, torch.cat(taps), stride=2, padding=3).chunk(
            4, 1
        )
        inner = inner[..., None].expand(-1, -1, -1, SIDE // 2 - 3)
        pictures = torch.cat([first[..., None], second[..., None], inner, last[..., None]], -1)
        # The layers that follow keep this order in memory. On a CPU it crashes PyTorch's narrow convolutions.
        return pictures.contiguous(memory_format=torch.channels_last) if pictures.is_cuda else pictures


class Block(nn.Module):
    """Two 3 by 3 convolutions and a shortcut. A block that widens also halves the picture."""

    def __init__(self, before: int, after: int, side: int) -> None:
        super().__init__()
        stride = after // before
        self.residual = nn.Sequential(
            _three_by_three(before, after, side, stride),
            nn.BatchNorm2d(after),
            nn.ReLU(),
            _three_by_three(after, after, math.ceil(side / stride), 1),
            last := nn.BatchNorm2d(after),
        )
        # Each block starts as its shortcut, which lets a short training get somewhere.
        nn.init.zeros_(last.weight)
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.extend([nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)])

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return (self.shortcut(pictures) + self.residual(pictures)).relu()


def packet_resnet18(tones: int, outputs: int, width: int = 64) -> nn.Sequential:
    """A ResNet-18 (He et al. 2016) from (n, antennas, tones) to (n, outputs), with tones as channels."""
    widths = [width * growth for growth in GROWTH]
    return nn.Sequential(
        PacketStem(tones, width),
        nn.BatchNorm2d(width),
        nn.ReLU(),
        nn.MaxPool2d(3, stride=2, padding=1),
        *map(Block, (width, *widths), widths, SIDES),
        nn.Flatten(),  # the picture is down to one pixel, so there is nothing to pool
        nn.Linear(widths[-1], outputs),
    )


def _three_by_three(before: int, after: int, side: int, stride: int) -> nn.Conv2d:
    """A padded convolution, less the taps that would only ever meet the padding of so small a picture."""
    if side <= stride:
        return nn.Conv2d(before, after, side, bias=False)
    return nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
