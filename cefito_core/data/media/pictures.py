"""Picture files as phones, screenshot tools and editors save them, read as upright sRGB."""

from __future__ import annotations

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from cefito_core.data.limits import MAX_PICTURE_BYTES, MAX_PIXELS
from cefito_core.errors import DataError, needs_extra

__all__ = ["MAX_PIXELS", "decode_picture", "read_picture"]

# Pillow reads many more, some by starting other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_TOO_LARGE = f"has more than {MAX_PIXELS // 10**6} megapixels, the limit. Scale it down."


def read_picture(path: Path) -> NDArray[np.uint8]:
    """A picture file as RGB, [height, width, 3]."""
    name = f"picture '{path}'"
    if not path.exists() or path.is_dir():
        raise DataError(f"{name} {'is a folder' if path.is_dir() else 'does not exist'}. Check the path.")
    if path.stat().st_size > MAX_PICTURE_BYTES:
        raise DataError(f"{name} is larger than {MAX_PICTURE_BYTES >> 20} MB, the limit. Is it a picture?")
    return decode_picture(path.read_bytes(), name)


def decode_picture(data: bytes, name: str = "the picture") -> NDArray[np.uint8]:
    """The content of a picture file as RGB, [height, width, 3]. Errors call it `name`."""
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS:
        with needs_extra("train"):
            import pillow_heif
        pillow_heif.register_heif_opener()
    Image.init()
    try:
        with Image.open(io.BytesIO(data), formats=[key for key in _FORMATS if key in Image.OPEN]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise DataError(f"{name} {_TOO_LARGE}")
            if image.mode == "F":
                raise DataError(
                    f"{name} holds floating-point values, like a depth map. Use a colour picture."
                )
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(_to_srgb(image))
    except DataError:
        raise
    except Image.DecompressionBombError as error:
        raise DataError(f"{name} {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise DataError(f"{name} is damaged, or not one of {', '.join(_FORMATS)}. Save it again.") from error
    except Exception as error:  # Decoders raise nearly any type for a damaged file.
        raise DataError(f"{name} is damaged or cut short ({error}). Save it again.") from error


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGBA").convert("RGB")
    if profile:
        # Viewers, too, show the plain values when a profile is broken or made for another mode.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    if image.mode != "RGB":
        image = image.convert("RGB")
    # Some screenshot tools leave the fourth channel at zero; that does not mean an invisible picture.
    if alpha is not None and alpha.getbbox():
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image
