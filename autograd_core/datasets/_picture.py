"""Reading a picture's file as a viewer would show it."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from autograd_core._extras import require

MAX_PIXELS = 80_000_000
SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)

UNREADABLE_SUFFIXES = (".heic", ".heif")  # Phones make these, so passing over them must be said.
# Content decides the format, and among Pillow's others is PostScript, which is a program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_WHITES = {"I": 2**16 - 1, "F": 1}


def read_picture(path: str | os.PathLike[str]) -> Any:
    """Return an upright RGB picture, on white where the file is transparent."""
    pillow = require("PIL.Image", "vision")
    with open(path, "rb") as file:
        try:
            picture = pillow.open(file, formats=_FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise pillow.DecompressionBombError
            picture.load()
            # Pillow's exif_transpose writes the other tags again, and fails on a camera's odd ones.
            turn = _TURNS.get(picture.getexif().get(_ORIENTATION_TAG))
            picture = _as_rgb(picture, pillow)
        except pillow.DecompressionBombError:
            problem = f"it is past the limit of {MAX_PIXELS:,} pixels; shrink it"
        except pillow.UnidentifiedImageError:
            problem = f"it is damaged, or is none of {', '.join(_FORMATS)}; replace it"
        except Exception as error:  # Decoders raise errors of many kinds.
            problem = f"{str(error).rstrip('.')}; replace it"
        else:
            picture.info = {}  # Nothing may turn it a second time.
            return picture.transpose(pillow.Transpose[turn]) if turn else picture
    raise OSError(f"Cannot read the picture {os.fspath(path)!r}: {problem}, or remove it.")


def _as_rgb(picture: Any, pillow: Any) -> Any:
    if white := _WHITES.get(picture.mode.partition(";")[0]):  # Pillow would clip these at 255.
        values = np.asarray(picture)
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values are {values.min()} to {values.max()}, not 0 to {white}")
        picture = pillow.fromarray(np.rint(values * np.float32(255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        paper = pillow.new("RGBA", picture.size, "white")
        picture = pillow.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert("RGB")
