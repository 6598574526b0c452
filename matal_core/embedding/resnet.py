"""The paper's encoder of WiFi packets."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

SIDE = 24
WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512)


class PacketStem(nn.Conv2d):
    """The first convolution, on a packet whose antennas are repeated to a square and resized to 24 by 24.

    All columns of that picture are equal, so only those outputs differ whose kernel meets the padding:
    the first two and the last. This computes four columns of twelve, each with its kernel's taps summed.
    """

    def __init__(self, tones: int) -> None:
        super().__init__(tones, WIDTHS[0], 7, stride=2, padding=3, bias=False)

    def forward(self, packets: torch.Tensor) -> torch.Tensor:
        column = functional.interpolate(packets.mT, SIDE, mode="linear")
        taps = [self.weight[..., part].sum(-1) for part in (slice(3, 7), slice(1, 7), slice(7), slice(5))]
        first, second, inner, last = functional.conv1d(column, torch.cat(taps), stride=2, padding=3).chunk(
            4, 1
        )
        return torch.stack([first, second, *[inner] * (SIDE // 2 - 3), last], -1)


class Block(nn.Module):
    """Two convolutions and a shortcut. A block that widens also halves the picture."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        last = _normalised_convolution(after, after, 3, 1)
        # Each block starts as its shortcut, which lets a short training get somewhere.
        nn.init.zeros_(last.get_parameter("1.weight"))
        self.residual = nn.Sequential(_normalised_convolution(before, after, 3, stride), nn.ReLU(), last)
        self.shortcut = nn.Identity() if stride == 1 else _normalised_convolution(before, after, 1, stride)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return (self.shortcut(pictures) + self.residual(pictures)).relu()


def packet_resnet18(tones: int, outputs: int) -> nn.Sequential:
    """A ResNet-18 (He et al. 2016) from (n, antennas, tones) to (n, outputs), with tones as channels."""
    return nn.Sequential(
        PacketStem(tones),
        nn.BatchNorm2d(WIDTHS[0]),
        nn.ReLU(),
        nn.MaxPool2d(3, stride=2, padding=1),
        *map(Block, (WIDTHS[0], *WIDTHS), WIDTHS),
        nn.Flatten(),  # the picture is down to one pixel, so there is nothing to pool
        nn.Linear(WIDTHS[-1], outputs),
    )


def _normalised_convolution(before: int, after: int, side: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, side, stride, side // 2, bias=False), nn.BatchNorm2d(after))
