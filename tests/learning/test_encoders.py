from pathlib import Path

import numpy as np
import open_clip
import pytest
import timm
import torch
import transformers
from PIL import Image

from cefito_core.bundle.preprocess import prepare_picture
from cefito_core.errors import SettingsError
from cefito_core.learning.encoders.feature_cache import FeatureCache
from cefito_core.learning.encoders.image_encoder import Backbone, pool_grid
from cefito_core.learning.encoders.text_encoder import embed_names
from cefito_core.settings import Settings
from tests import toy

NAMES = ["open door", "close door", "открыть ящик"]


def pictures(size):
    return torch.from_numpy(prepare_picture(toy.picture(toy.STATES[5]), size, None))[None]


def test_open_clip_pictures_match_its_own_pipeline(clip_name):
    model, _, transform = open_clip.create_model_and_transforms(clip_name.removeprefix("open_clip:"))
    expected = model.eval().encode_image(transform(Image.fromarray(pictures(32)[0].numpy()))[None])
    torch.testing.assert_close(
        Backbone(Settings(image_encoder=clip_name, features="pooled"))(pictures(32))[:, 0], expected
    )
    assert Backbone(Settings(image_encoder=clip_name))(pictures(32)).shape == (1, 16, 32)


def test_open_clip_names_match_its_own_pipeline(clip_name):
    name = clip_name.removeprefix("open_clip:")
    raw = open_clip.create_model(name).eval().encode_text(open_clip.get_tokenizer(name)(NAMES)).detach()
    centred = raw - raw.mean(0)
    torch.testing.assert_close(
        embed_names(NAMES, clip_name, 0), centred / centred.std(correction=0), atol=1e-4, rtol=0
    )


def test_timm_gives_the_grid_of_a_middle_layer():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    config = model.pretrained_cfg
    pixels = ((pictures(224) / 255 - torch.tensor(config["mean"])) / torch.tensor(config["std"])).permute(
        0, 3, 1, 2
    )
    grid = model.layer2(model.layer1(model.maxpool(model.act1(model.bn1(model.conv1(pixels))))))
    expected = grid.unflatten(2, (14, 2)).unflatten(4, (14, 2)).mean((3, 5)).flatten(2).mT
    torch.testing.assert_close(Backbone(Settings())(pictures(224)), expected, atol=1e-4, rtol=1e-4)
    assert Backbone(Settings(features="pooled"))(pictures(224)).shape == (1, 1, 512)


VIT = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "image_size": 32,
    "patch_size": 8,
}


def saved(model, folder):
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return model.float().eval()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_hugging_face_image_model_in_the_home_folder(tmp_path, monkeypatch, dtype):
    model = saved(transformers.ViTModel(transformers.ViTConfig(**VIT)).to(dtype), tmp_path / "vit")
    states = model((pictures(32) / 127.5 - 1).permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
    monkeypatch.setenv("HOME", str(tmp_path))
    got = Backbone(Settings(image_encoder="hf:~/vit"))(pictures(32))
    torch.testing.assert_close(got, states[1][:, 1:], atol=1e-5, rtol=0)


def test_a_masked_autoencoder_keeps_every_patch_in_its_place(tmp_path):
    saved(transformers.ViTMAEModel(transformers.ViTMAEConfig(**VIT)), tmp_path)
    backbone, marked = Backbone(Settings(image_encoder=f"hf:{tmp_path}")), pictures(32)
    marked[:, 16:24, 8:16] = 255
    change = (backbone(marked) - backbone(pictures(32)))[0].norm(dim=-1)
    assert (len(change), int(change.argmax())) == (16, 2 * 4 + 1)


def test_the_grid_and_the_pictures_size_can_be_set():
    fine = torch.arange(36.0).reshape(1, 1, 6, 6)
    torch.testing.assert_close(pool_grid(fine, 4), torch.nn.functional.adaptive_avg_pool2d(fine, 4))
    assert Backbone(Settings(image_size=64, feature_depth=0.8, feature_grid=2))(pictures(64)).shape == (
        1,
        4,
        256,
    )


def test_a_hugging_face_text_model_puts_like_names_together():
    door, other_door, cake = embed_names(
        [*NAMES[:2], "bake a cake"], "hf:sentence-transformers/all-MiniLM-L6-v2", 0
    )
    assert (door - other_door).norm() < 0.7 * (door - cake).norm()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("open_clip:ViT-B-32/openai", "use ViT-B-32-quickgelu/openai"),
        ("open_clip:ViT-B-32", "name the weights"),
        ("resnet18", "must begin with"),
        ("timm:no_such_model", "no_such_model"),
    ],
)
def test_an_encoder_that_cannot_be_loaded_names_the_setting(name, message):
    with pytest.raises(SettingsError, match=f"image_encoder.*{message}"):
        Backbone(Settings(image_encoder=name))


def test_missing_weights_are_an_error_not_random_ones(clip_name, tmp_path):
    folder = clip_name.removeprefix("open_clip:local-dir:")
    (tmp_path / "open_clip_config.json").write_bytes(Path(folder, "open_clip_config.json").read_bytes())
    with pytest.raises(SettingsError, match="text_encoder"):
        embed_names(NAMES, f"open_clip:local-dir:{tmp_path}", 0)


def test_the_cache_keeps_the_clean_view_first_and_mends_a_damaged_entry(clip_name):
    settings = Settings(image_encoder=clip_name)
    backbone = Backbone(settings)
    cache, picture = FeatureCache(backbone, settings, torch.device("cpu")), pictures(32)[0].numpy()
    path = cache.ensure(picture, 3)
    features = cache.read(path, 3)[0]
    torch.testing.assert_close(features[:1].float(), backbone(pictures(32)), atol=1e-2, rtol=1e-3)
    assert not torch.allclose(features[0], features[1], atol=0.05)
    path.write_bytes(path.read_bytes()[:200])
    torch.testing.assert_close(cache.read(cache.ensure(picture, 3), 3)[0], features)
    assert cache.ensure(np.flip(picture, 0).copy(), 1) != path
