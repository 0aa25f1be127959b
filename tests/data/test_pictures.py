import json
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from cefito_core.data.media.pictures import decode_picture, read_picture
from cefito_core.errors import DataError
from tests import toy
from tests.data.files import encoded

# Four unequal patches: any turn, mirror or swap of channels changes it.
CLEAN = np.kron([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [120, 120, 120]]], np.ones((32, 48, 1)))
CLEAN = CLEAN.astype(np.uint8)
IMAGE = Image.fromarray(CLEAN)


def with_orientation(stored, orientation, file_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(Image.fromarray(stored), file_format, exif=exif.tobytes())


def with_alpha(value):
    return Image.fromarray(np.dstack([CLEAN, np.full(CLEAN.shape[:2], value, np.uint8)]))


def heic():
    pillow_heif.register_heif_opener()
    return with_orientation(np.rot90(CLEAN), 6, "HEIF")


def in_another_colour_space():
    """Red and blue trade places, both in the pixels and in the profile's primaries."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    return encoded(Image.fromarray(CLEAN[..., ::-1]), "PNG", icc_profile=swapped)


SAVED_AS = {
    "phone held upright": lambda: with_orientation(np.rot90(CLEAN), 6, "JPEG"),
    "phone upside down": lambda: with_orientation(np.rot90(CLEAN, 2), 3, "WEBP"),
    "mirrored": lambda: with_orientation(CLEAN[:, ::-1], 2, "PNG"),
    "TIFF turned": lambda: with_orientation(np.rot90(CLEAN, -1), 8, "TIFF"),
    "HEIC": heic,
    "phone's multi-picture JPEG": lambda: encoded(
        IMAGE, "MPO", save_all=True, append_images=[IMAGE.rotate(180)]
    ),
    "progressive": lambda: encoded(IMAGE, "JPEG", progressive=True),
    "CMYK": lambda: encoded(IMAGE.convert("CMYK"), "JPEG", quality=95),
    "palette": lambda: encoded(IMAGE.quantize(4), "GIF"),
    "opaque alpha": lambda: encoded(with_alpha(255), "PNG"),
    "unused alpha": lambda: encoded(with_alpha(0), "PNG"),
    "16 bits": lambda: cv2.imencode(".png", CLEAN[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "colour profile": in_another_colour_space,
    "broken profile": lambda: encoded(IMAGE, "PNG", icc_profile=b"not a profile"),
    "BMP": lambda: encoded(IMAGE, "BMP"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_picture_as_people_save_it_reads_as_the_clean_one(tmp_path, save):
    (tmp_path / "named.jpg").write_bytes(save())
    rgb = read_picture(tmp_path / "named.jpg")
    assert (rgb.dtype, rgb.shape) == (np.uint8, CLEAN.shape)
    np.testing.assert_allclose(rgb[16::32, 24::48], CLEAN[16::32, 24::48], atol=4)


def test_16_bit_grey_keeps_its_brightness():
    data = encoded(Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)), "PNG")
    assert decode_picture(data)[0, 0].tolist() == [100, 100, 100]


def test_transparent_parts_are_white_whatever_they_hide():
    image = with_alpha(255)
    image.putpixel((0, 0), (1, 2, 3, 0))
    assert decode_picture(encoded(image, "PNG"))[0, :2].tolist() == [[255, 255, 255], [200, 30, 30]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "damaged"),
        (encoded(IMAGE, "JPEG")[:-150], "cut short"),
        (encoded(IMAGE, "PNG")[:-80], "cut short"),
        (encoded(IMAGE, "EPS"), "not one of JPEG"),
        (encoded(Image.new("F", (4, 4)), "TIFF"), "depth map"),
    ],
    ids=["empty", "JPEG", "PNG", "PostScript", "depth"],
)
def test_a_bad_picture_is_named(tmp_path, data, message):
    (tmp_path / "bad.png").write_bytes(data)
    with pytest.raises(DataError, match=f"bad.png.*{message}"):
        read_picture(tmp_path / "bad.png")


@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_huge_picture_is_refused_from_its_header(side):
    data = bytearray(encoded(IMAGE, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(DataError, match="80 megapixels"):
        decode_picture(bytes(data))


@pytest.mark.parametrize("file_format", ["JPEG", "HEIF"])
def test_a_phones_goal_gives_the_clean_goals_plan(cefito, toy_bundle, tmp_path, file_format):
    pillow_heif.register_heif_opener()
    goal = toy.picture((True, False, False)).repeat(8, 0).repeat(8, 1)
    Image.fromarray(toy.picture((False, False, False))).save(tmp_path / "start.png")
    Image.fromarray(goal).save(tmp_path / "clean.png")
    (tmp_path / "phone").write_bytes(with_orientation(np.rot90(goal), 6, file_format))
    clean, phone = (
        json.loads(cefito("plan", toy_bundle, tmp_path / "start.png", tmp_path / name, "--json").out)
        for name in ("clean.png", "phone")
    )
    assert (phone["status"], phone["actions"]) == ("planned", clean["actions"])
