"""ResNet (He et al., 2015), and its wide and grouped (ResNeXt) forms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from autograd_core import Tensor, nn
from autograd_core.nn import init
from autograd_core.nn.models._classifier import Classifier
from autograd_core.nn.models._weights import Weights, find

NormLayer: TypeAlias = Callable[[int], nn.Module]


def _conv(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    padding = size // 2 * dilation
    return nn.Conv2d(inputs, outputs, size, stride, padding, dilation, groups, bias=False)


class BasicBlock(nn.Module):
    """Two 3x3 convolutions, added to the input or to what `downsample` makes of it."""

    expansion: ClassVar[int] = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: NormLayer | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise ValueError(
                f"BasicBlock: got groups={groups} and base_width={base_width}, but takes only 1 "
                "and 64; use Bottleneck."
            )
        if dilation != 1:
            raise NotImplementedError(f"BasicBlock: dilation={dilation} needs a Bottleneck.")
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = _conv(inplanes, planes, 3, stride), norm(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        branch = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        out: Tensor = self.relu(branch + (x if self.downsample is None else self.downsample(x)))
        return out


class Bottleneck(nn.Module):
    """Like `BasicBlock`, with one 3x3 convolution, which takes the stride, between two 1x1."""

    expansion: ClassVar[int] = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: NormLayer | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        width, outputs = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, width, 1), norm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, groups, dilation), norm(width)
        self.conv3, self.bn3 = _conv(width, outputs, 1), norm(outputs)
        self.relu = nn.ReLU()
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        branch = self.relu(self.bn1(self.conv1(x)))
        branch = self.relu(self.bn2(self.conv2(branch)))
        branch = self.bn3(self.conv3(branch))
        out: Tensor = self.relu(branch + (x if self.downsample is None else self.downsample(x)))
        return out


class ResNet(Classifier):
    """Four stages of residual blocks. `layers` says how many blocks each has."""

    _head = "fc"
    layer1: nn.Sequential
    layer2: nn.Sequential
    layer3: nn.Sequential
    layer4: nn.Sequential

    def __init__(
        self,
        block: type[BasicBlock | Bottleneck],
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: NormLayer | None = None,
    ) -> None:
        super().__init__()
        dilated = replace_stride_with_dilation
        dilated = (False, False, False) if dilated is None else dilated
        if len(layers) != 4 or min(layers) < 1 or len(dilated) != 3:
            raise ValueError(
                f"ResNet: got layers={layers} and replace_stride_with_dilation={dilated}; pass a "
                "positive count for each of the 4 stages, and a flag for each of the last 3."
            )
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), norm(64), nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, padding=1)

        channels, dilation = 64, 1
        for index, (count, dilates) in enumerate(zip(layers, (False, *dilated), strict=True)):
            planes, stride = 64 * 2**index, 1 if dilates or index == 0 else 2
            outputs, widths = planes * block.expansion, (groups, width_per_group)
            shortcut = None
            if (stride, channels) != (1, outputs):
                shortcut = nn.Sequential(_conv(channels, outputs, 1, stride), norm(outputs))
            stage = nn.Sequential(
                block(channels, planes, stride, shortcut, *widths, dilation, norm)
            )
            # The stride that was left out would have spread the taps of all later blocks.
            channels, dilation = outputs, dilation * (2 if dilates else 1)
            for _ in range(count - 1):
                stage.append(block(channels, planes, 1, None, *widths, dilation, norm))
            self.add_module(f"layer{index + 1}", stage)

        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(channels, num_classes)
        self.apply(self._initialise)
        if zero_init_residual:
            self.apply(_silence_branch)

    def _initialise(self, layer: nn.Module) -> None:
        if isinstance(layer, nn.Conv2d):
            init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: Tensor = self.fc(self.avgpool(x).flatten(1))
        return logits


def _silence_branch(block: nn.Module) -> None:
    """Make a block start as its shortcut alone."""
    if isinstance(block, BasicBlock | Bottleneck):
        last_norm: Any = block.bn3 if isinstance(block, Bottleneck) else block.bn2
        if last_norm.weight is None:
            raise ValueError("ResNet: zero_init_residual needs a norm_layer that has a weight.")
        init.zeros_(last_norm.weight)


class _Form(NamedTuple):
    block: type[BasicBlock | Bottleneck]
    layers: tuple[int, ...]
    widths: Mapping[str, Any] = {}  # The options that the name fixes.

    def fits(self, state: Mapping[str, Tensor]) -> bool:
        """Tell this form from the others, by its first block and the length of its third stage."""
        width = self.widths.get("width_per_group", 64)
        middle = state.get("layer1.0.conv2.weight")
        return (
            middle is not None
            and middle.shape[:2] == (width * self.widths.get("groups", 1), width)
            and ("layer1.0.conv3.weight" in state) == (self.block is Bottleneck)
            and f"layer3.{self.layers[2] - 1}.conv1.weight" in state
            and f"layer3.{self.layers[2]}.conv1.weight" not in state
        )


FORMS = {
    "resnet18": _Form(BasicBlock, (2, 2, 2, 2)),
    "resnet34": _Form(BasicBlock, (3, 4, 6, 3)),
    "resnet50": _Form(Bottleneck, (3, 4, 6, 3)),
    "resnet101": _Form(Bottleneck, (3, 4, 23, 3)),
    "resnet152": _Form(Bottleneck, (3, 8, 36, 3)),
    "resnext50_32x4d": _Form(Bottleneck, (3, 4, 6, 3), {"groups": 32, "width_per_group": 4}),
    "resnext101_32x8d": _Form(Bottleneck, (3, 4, 23, 3), {"groups": 32, "width_per_group": 8}),
    "resnext101_64x4d": _Form(Bottleneck, (3, 4, 23, 3), {"groups": 64, "width_per_group": 4}),
    "wide_resnet50_2": _Form(Bottleneck, (3, 4, 6, 3), {"width_per_group": 128}),
    "wide_resnet101_2": _Form(Bottleneck, (3, 4, 23, 3), {"width_per_group": 128}),
}


def _resnet(name: str, weights: Weights, options: dict[str, Any]) -> ResNet:
    block, layers, widths = FORMS[name]
    return ResNet._build(name, weights, block, layers, **widths, **options)


def any_resnet(weights: str, num_classes: int) -> tuple[str, ResNet]:
    """Return the name of the ResNet that these weights are for, and that model with them."""
    found = find("ResNet", weights, True, False, "timm/resnet50.a1_in1k")
    assert found is not None
    name = next((name for name, form in FORMS.items() if form.fits(found.state)), None)
    if name is None:
        raise found.refusal(f"their tensors are not those of any of {', '.join(FORMS)}.")
    found.op, (block, layers, widths) = name, FORMS[name]
    return name, ResNet._load(found, (block, layers), {**widths, "num_classes": num_classes})


def resnet18(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-18."""
    return _resnet("resnet18", weights, options)


def resnet34(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-34."""
    return _resnet("resnet34", weights, options)


def resnet50(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-50."""
    return _resnet("resnet50", weights, options)


def resnet101(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-101."""
    return _resnet("resnet101", weights, options)


def resnet152(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-152."""
    return _resnet("resnet152", weights, options)


def resnext50_32x4d(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNeXt-50, with 32 groups that start at 4 channels."""
    return _resnet("resnext50_32x4d", weights, options)


def resnext101_32x8d(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNeXt-101, with 32 groups that start at 8 channels."""
    return _resnet("resnext101_32x8d", weights, options)


def resnext101_64x4d(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNeXt-101, with 64 groups that start at 4 channels."""
    return _resnet("resnext101_64x4d", weights, options)


def wide_resnet50_2(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-50 with bottlenecks of twice the width."""
    return _resnet("wide_resnet50_2", weights, options)


def wide_resnet101_2(*, weights: Weights = None, **options: Any) -> ResNet:
    """Return ResNet-101 with bottlenecks of twice the width."""
    return _resnet("wide_resnet101_2", weights, options)
