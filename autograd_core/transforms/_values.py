"""Transforms that change the values of pixels, or what holds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.ops._host import from_host
from autograd_core.transforms._base import Picture, Stack, Transform, pillow

PerChannel: TypeAlias = float | Sequence[float] | Tensor

# By channels and dtype. The first is the default.
_PILLOW_MODES = {
    (1, "uint8"): ("L",),
    (1, "int16"): ("I;16",),
    (1, "uint16"): ("I;16",),
    (1, "int32"): ("I",),
    (1, "float32"): ("F",),
    (2, "uint8"): ("LA",),
    (3, "uint8"): ("RGB", "YCbCr", "HSV"),
    (4, "uint8"): ("RGBA", "CMYK", "RGBX"),
}


class ToTensor:
    """Make a (C, H, W) CPU tensor of a picture or an (H, W, C) array. Bytes become 0 to 1."""

    def __call__(self, pic: Any) -> Tensor:
        pixels = pic if isinstance(pic, np.ndarray) else _pixels_of(pic)
        if pixels.ndim not in (2, 3):
            raise ValueError(f"ToTensor: got shape {pixels.shape}; give (H, W) or (H, W, C).")
        return self._on_stack(np.atleast_3d(pixels).transpose(2, 0, 1))

    def _on_stack(self, stack: Stack) -> Tensor:
        if stack.dtype != np.uint8:
            return ag.from_numpy(np.array(stack, order="C"))
        dtype = ag.get_default_dtype()
        scaled: Any = stack.astype(np.float64 if dtype == ag.float64 else np.float32, order="C")
        scaled /= 255
        return ag.from_numpy(scaled).to(dtype)

    def _on_batch(self, stack: Stack) -> Tensor | None:
        return self._on_stack(stack) if type(self) is ToTensor else None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _pixels_of(picture: Picture) -> np.ndarray[Any, Any]:
    if not isinstance(picture, pillow().Image):
        raise TypeError(
            f"ToTensor: expected a PIL picture or a NumPy array, but got {type(picture).__name__}."
        )
    pixels = np.asarray(picture.convert("L") if picture.mode == "1" else picture)
    return pixels.astype(np.int32) if picture.mode.startswith("I;16") else pixels


class ToPILImage:
    """Make a picture of a (C, H, W) tensor or an (H, W, C) array. Floats of 0 to 1 become bytes."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Tensor | np.ndarray[Any, Any]) -> Picture:
        if not isinstance(pic, Tensor | np.ndarray):
            raise TypeError(f"ToPILImage: expected a tensor or array, not {type(pic).__name__}.")
        if pic.ndim not in (2, 3):
            raise ValueError(f"ToPILImage: got shape {tuple(pic.shape)}; give a single image.")
        if isinstance(pic, Tensor):
            pic = pic.float() if pic.dtype == ag.bfloat16 else pic
            pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
        pixels = np.atleast_3d(pic)
        if pixels.dtype.kind == "f" and self.mode != "F":
            pixels = (pixels * 255).clip(0, 255).astype(np.uint8)
        height, width, channels = pixels.shape
        modes = _PILLOW_MODES.get((channels, pixels.dtype.name), ())
        if not modes or self.mode not in (None, *modes):
            raise ValueError(
                f"ToPILImage: {channels} channels of {pixels.dtype} do not fit mode={self.mode!r}; "
                + (f"use one of {modes}." if modes else "give 1 to 4 channels of uint8 or floats.")
            )
        return pillow().frombytes(self.mode or modes[0], (width, height), pixels.tobytes())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mode={self.mode!r})"


class Normalize(Transform):
    """Compute `(x - mean) / std` on a float tensor, with one value or one for each channel."""

    def __init__(self, mean: PerChannel, std: PerChannel, inplace: bool = False) -> None:
        super().__init__()
        if not ag.as_tensor(std, dtype=ag.float32, device="cpu").all():
            raise ValueError(f"Normalize: std is {std}, and it cannot divide by zero.")
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            found = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise TypeError(f"Normalize: expected a float tensor, but got {found}; use ToTensor.")
        if tensor.ndim < 3:
            raise ValueError(f"Normalize: got shape {tuple(tensor.shape)}; give (..., C, H, W).")
        mean, std = _beside(tensor, "mean", self.mean), _beside(tensor, "std", self.std)
        return tensor.sub_(mean).div_(std) if self.inplace else (tensor - mean) / std


def _beside(image: Tensor, name: str, given: PerChannel) -> Tensor:
    if isinstance(given, list | tuple) and set(map(type, given)) == {float}:
        # This runs for each sample, where parsing and a view would take longer than the arithmetic.
        given = from_host(np.array(given).reshape(-1, 1, 1), is_shared=False)
    values = ag.as_tensor(given, dtype=image.dtype, device=image.device)
    values = values.view(-1, 1, 1) if values.ndim == 1 else values
    if values.ndim >= 3 and values.shape[-3] not in (1, image.shape[-3]):
        raise RuntimeError(
            f"Normalize: {name} has {values.shape[-3]} values, but the image, of shape "
            f"{tuple(image.shape)}, has {image.shape[-3]} channels; give one, or one for each."
        )
    return values


class Grayscale(Transform):
    """Replace colours by their brightness, in one channel or in three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        if num_output_channels not in (1, 3):
            raise ValueError(
                f"Grayscale: num_output_channels is {num_output_channels}; use 1 or 3."
            )
        self.num_output_channels = num_output_channels

    def _on_picture(self, picture: Picture) -> Picture:
        grey = picture.convert("L")
        return grey if self.num_output_channels == 1 else grey.convert("RGB")

    def _on_tensor(self, image: Tensor) -> Tensor:
        if image.ndim < 3 or image.shape[-3] not in (1, 3):
            raise TypeError(f"Grayscale: got shape {tuple(image.shape)}; give (..., 1 or 3, H, W).")
        if image.shape[-3] == 3:
            red, green, blue = image.split(1, -3)
            image = (0.2989 * red + 0.587 * green + 0.114 * blue).to(image.dtype)
        return ag.cat([image] * self.num_output_channels, -3)

    _on_stack = Transform._on_each_picture
