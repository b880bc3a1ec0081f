"""Reasoners and locators through transformers' own classes."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from eraselora import EraseError, Eraser
from eraselora.analyse.catalogue import LOCATORS
from eraselora.analyse.locators.detr import Detector
from eraselora.analyse.locators.grounding_dino import GroundingDino, tag_scores
from eraselora.analyse.locators.seg4diff import Seg4Diff
from eraselora.analyse.locators.yoloe import Yoloe
from eraselora.analyse.reasoners.base import Guess, Query
from eraselora.analyse.reasoners.local_chat import LocalChat
from eraselora.analyse.reasoners.marine import GROUNDING, Marine
from eraselora.analyse.reasoners.noun_reasoner import OBJECT
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.imaging.shapes import overlap
from eraselora.models.backbones import load_backbone
from eraselora.models.backbones.tag_attention import tag_attention
from eraselora.values.settings import ASSETS, DETR
from harness import drawn, offline
from harness.servers import ROOT

CPU = torch.device("cpu")


class BoxesAsMasks:
    def outline(self, photo, boxes):
        self.boxes = boxes
        return [np.ones(photo.shape[:2], bool) for _ in boxes]


def test_each_box_is_scored_against_whole_tags():
    tokens = torch.tensor([101, 7, 8, 1012, 9, 1012, 102])  # [CLS] red ball . dog . [SEP]
    chances = torch.tensor([[0.99, 0.2, 0.6, 0.99, 0.4, 0.99, 0.99], [0.99, 0.3, 0.1, 0.99, 0.7, 0.99, 0.99]])
    torch.testing.assert_close(
        tag_scores(chances.logit(), tokens, 1012, 2), torch.tensor([[0.6, 0.4], [0.3, 0.7]])
    )


def test_grounding_dino_gives_the_boxes_of_its_own_post_processing(tiny, monkeypatch):
    monkeypatch.setattr("eraselora.analyse.locators.grounding_dino.THRESHOLD", -1)
    locator, photo = GroundingDino(tiny("grounding_dino"), CPU, BoxesAsMasks()), drawn.meadow()
    found = locator.find(photo, ["red balls", "dog"])
    inputs = locator.processor(images=photo, text=[["red balls", "dog"]], return_tensors="pt")
    (theirs,) = locator.processor.post_process_grounded_object_detection(
        locator.model(**inputs), inputs["input_ids"], threshold=-1, target_sizes=[photo.shape[:2]]
    )
    assert found
    assert {each.tag for each in found} <= {"red balls", "dog"}
    assert torch.cdist(torch.tensor(locator.segmenter.boxes), theirs["boxes"]).amin(dim=1).max() < 0.1


def test_internvl_sees_both_pictures_in_few_tiles(tiny):
    chat, seen = LocalChat(tiny("internvl"), CPU), []
    chat.model.model.vision_tower.embeddings.register_forward_pre_hook(
        lambda _, inputs: seen.append(inputs[0])
    )
    answer = chat.ask([drawn.meadow((300, 400))] * 2, "A question that must not come back.", 4)
    assert len(answer) <= 4
    assert 2 <= len(seen[0]) <= 10


@pytest.mark.models
def test_the_gpu_profile_runs_end_to_end_on_random_models(tiny, scene):
    folders = {"reasoner": tiny("internvl"), "locator": tiny("grounding_dino"), "backbone": tiny("sd3")}
    eraser = offline.eraser(
        "gpu", **folders, segmenter="facebook/sam2.1-hiera-tiny", questions="json", steps=2
    )
    analysed = eraser.analyse(scene.photo.rgb, scene.mask)
    result, draft = eraser.erase(analysed, sampling_steps=2), eraser.erase(analysed, method="draft")
    assert result.changed[scene.mask].all()
    assert np.array_equal(result.pixels[~result.changed], scene.photo.rgb[~result.changed])
    for unsampled in (scene.photo.rgb, draft.pixels):
        assert (result.pixels != unsampled).any(axis=2)[scene.mask].mean() > 0.95
    assert any(weight.any() for name, weight in result.adapter.weights.items() if "lora_B" in name)
    assert "failed twice" in result.notes[0]  # random weights write no JSON
    assert result.models["locator"] == folders["locator"]
    assert "2 steps" in result.models["fill"]


@pytest.mark.models
def test_the_real_models_break_down_a_real_photo(real_eraser):
    scene = real_eraser.analyse(ASSETS / "examples/tower.jpg", ASSETS / "examples/tower.png")
    assert set(scene.target) <= {"tower", "building"}  # so small and faint that it may stay unnamed
    assert "person" in scene.non_targets
    assert scene.background[0] == "sky"
    assert (scene.named_by["person"], scene.named_by["sky"]) == (DETR, real_eraser.models.reasoner)
    assert [scene.labels[y, x] for x, y in [(421, 150), (100, 250), (450, 400)]] == [0, 1, 2]


@pytest.mark.models
def test_the_detector_knows_the_80_kinds_that_it_was_trained_on(real_eraser):
    known = real_eraser.analyst.locator.vocabulary
    assert (len(known), "stop sign" in known, "street sign" in known) == (80, True, False)


@pytest.mark.models
def test_the_coins_are_named_and_nearly_all_are_found(real_eraser):
    scene = real_eraser.analyse(ASSETS / "examples/coins.jpg", ASSETS / "examples/coins.png")
    assert (scene.target, 21 <= len(scene.excluded) <= 23, len(scene.surfaces)) == (["coin"], True, 1)


@pytest.mark.models
def test_a_name_outside_the_detectors_goes_to_the_open_locator_which_loads_only_then(
    real_eraser, tiny, monkeypatch
):
    monkeypatch.setattr("eraselora.analyse.catalogue._load_reasoner", lambda *_: None)
    monkeypatch.setattr("eraselora.analyse.locators.grounding_dino.THRESHOLD", -1)
    monkeypatch.setattr(GroundingDino, "trusted", 0)
    loaded, photo = [], ASSETS / "examples/tower.jpg"
    monkeypatch.setitem(LOCATORS, "grounding-dino", lambda *given: loaded.append(1) or GroundingDino(*given))
    eraser = Eraser("cpu", open_locator=tiny("grounding_dino"))
    person = eraser.select(photo, "people")
    assert loaded == []
    both = eraser.select(photo, "people and red balls")
    assert (both[person].all(), both.sum() > person.sum(), eraser.select(photo, "bin").any()) == (True,) * 3
    assert loaded == [1]


@pytest.mark.models
def test_the_cloth_under_the_coins_is_no_object(real_eraser):
    photo, locator = read_photo(ASSETS / "examples/coins.jpg").rgb, real_eraser.analyst.locator
    assert "oven" in locator.detector.detect(photo, 0.5)[0]
    assert "oven" not in [each.tag for each in locator.survey(photo)]


@pytest.mark.parametrize("name", ["internvl", "qwen", "llava"])
def test_marine_at_no_strength_is_the_plain_answer_and_at_full_strength_the_guided_one(tiny, name):
    chat, pictures = LocalChat(tiny(name), CPU), [drawn.meadow(), drawn.balls().photo.rgb]
    chat.model.float()
    for weight in chat.model.parameters():
        weight.mul_(6)  # so that a random model's answer depends on the question
    detector = SimpleNamespace(detect=lambda photo, threshold: (["dog", "dog", "kite"], None, None))
    plain, guided = (
        chat.ask(pictures, start + "What?", 8) for start in ("", GROUNDING.format(objects="dog, kite"))
    )
    assert plain != guided
    assert [Marine(chat, detector, strength).ask(pictures, "What?", 8) for strength in (0, 1)] == [
        plain,
        guided,
    ]


def test_marine_mixes_log_probabilities():
    chances = torch.tensor([[0.5, 0.4, 0.1], [0.1, 0.4, 0.5]])
    mixed = Marine(None, None).blend(None, chances.log() + torch.tensor([[3.0], [-8.0]]))
    torch.testing.assert_close(mixed.exp(), (chances[0] ** 0.3 * chances[1] ** 0.7).expand(2, 3))


@pytest.mark.models
def test_marine_guides_the_real_small_models():
    analyst, photo = Eraser("cpu", marine=True).analyst, read_photo(ASSETS / "examples/tower.jpg").rgb
    mask = read_mask(ASSETS / "examples/tower.png", photo)
    assert analyst.names["reasoner"].endswith("with MARINE")
    assert analyst.reasoner.describe(Query(photo, mask, [Guess(mask)], []), retry=False).target
    with pytest.raises(EraseError, match="needs a local"):
        _ = Eraser("paper", marine=True).analyst


@pytest.mark.models
def test_smolvlm_names_the_parts_of_a_photo_from_one_look_at_it(real_eraser):
    photo = read_photo(ASSETS / "examples/meadow.jpg").rgb
    sky, crown = drawn.block(photo.shape, 0, 0, 220, 220), drawn.block(photo.shape, 260, 70, 520, 230)
    names = real_eraser.analyst.reasoner.name_surfaces(Query(photo, sky, [], []), [sky, crown])
    assert names == ["sky", "trees"]


@pytest.mark.models
def test_a_region_that_is_the_whole_photo_gets_the_models_own_answer(real_eraser):
    photo, reasoner = read_photo(ASSETS / "examples/coins.jpg").rgb, real_eraser.analyst.reasoner
    words = reasoner.chat.ask([photo], OBJECT, 6).split()
    whole = np.ones(photo.shape[:2], bool)
    assert reasoner.regions.answer(photo, whole, OBJECT, "", 6)[0].split() == words


@pytest.mark.models
def test_folding_its_norms_leaves_the_detector_as_it_was(real_eraser, monkeypatch):
    monkeypatch.setattr("eraselora.analyse.locators.detr.fold_norms", lambda model: None)
    photo, folded = read_photo(ASSETS / "examples/tower.jpg").rgb, real_eraser.analyst.locator.detector
    ours, theirs = (each.detect(photo, 0.95) for each in (folded, Detector(real_eraser.models.locator, CPU)))
    assert "person" in ours[0] == theirs[0]
    assert torch.allclose(ours[2], theirs[2], atol=3)


def test_llava_sees_the_sides_of_a_wide_photo(tiny):
    chat, seen = LocalChat(tiny("llava"), CPU), []
    chat.model.model.vision_tower.embeddings.register_forward_pre_hook(
        lambda _, inputs: seen.append(inputs[0])
    )
    photo = drawn.meadow((100, 400))
    photo[:, :60] = drawn.RED
    chat.ask([photo], "What?", 1)
    red, green, _ = seen[0][0, :, 14, 1]
    assert red - green > 2


def test_qwen_gets_a_bounded_number_of_tokens_for_a_large_photo(tiny):
    chat, seen = LocalChat(tiny("qwen"), CPU), []
    chat.model.model.visual.patch_embed.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    chat.ask([drawn.meadow((1280, 1280))], "What?", 1)
    assert len(seen[0]) == (896 // 14) ** 2


@pytest.mark.models
def test_sam3_gives_the_instances_of_its_own_single_pass(tiny, monkeypatch):
    monkeypatch.setattr("eraselora.analyse.locators.sam3.THRESHOLD", 0)
    locator, photo = (
        Eraser("cpu", reasoner=tiny("llava"), locator=tiny("sam3")).analyst.locator,
        drawn.meadow(),
    )
    found = locator.find(photo, ["grass", "blue stone"])
    (theirs,) = locator.processor.post_process_instance_segmentation(
        locator.model(**locator.processor(images=photo, text="blue stone", return_tensors="pt")),
        threshold=0,
        target_sizes=[photo.shape[:2]],
    )
    ours = {each.mask.tobytes() for each in found if each.tag == "blue stone"}
    assert ours == {mask.bool().numpy().tobytes() for mask in theirs["masks"] if mask.any()} != set()


@pytest.mark.parametrize("family", ["sd3", "flux", "sdxl"])
def test_seg4diff_gives_each_pixel_to_the_tag_that_it_attends_to_most(tiny, family, monkeypatch):
    def sky_on_top(*arguments):
        maps = tag_attention(*arguments)
        maps[:, 0] += 1
        maps[:, 1, : maps.shape[2] // 4] += 2
        return maps

    monkeypatch.setattr("eraselora.analyse.locators.seg4diff.tag_attention", sky_on_top)
    locator = Seg4Diff(load_backbone(tiny(family), CPU), None)
    monkeypatch.setattr(type(locator.backbone), "native_side", 64)
    (found,) = locator.find(drawn.meadow((128, 128)), ["sky", "wall"], ["grass"])
    assert found.tag == "sky"
    assert overlap(found.mask, drawn.block((128, 128), 0, 0, 128, 32)) > 0.8  # to half a latent cell


@pytest.mark.models
def test_seg4diff_is_chosen_by_name_and_needs_a_backbone(tiny, scene):
    eraser = Eraser("miniature", reasoner=tiny("llava"), locator="seg4diff")
    assert eraser.analyst.locator.backbone is eraser.backbone
    assert eraser.analyse(scene.photo.rgb, scene.mask).models["locator"] == "seg4diff"
    with pytest.raises(EraseError, match="--backbone"):
        _ = Eraser("cpu", reasoner=tiny("llava"), locator="seg4diff").analyst


def test_yoloe_says_so_if_torch_has_no_torchscript(monkeypatch):
    monkeypatch.delattr("torch.jit.load", raising=False)
    with pytest.raises(EraseError, match="install the torch of requirements"):
        Yoloe("yoloe-11l-seg.pt", torch.device("cpu"), None)


def test_yoloe_runs_through_ultralytics(tmp_path):
    """In a process of its own, since importing Ultralytics patches OpenCV, Pillow and torch."""
    variables = os.environ | {"PYTHONPATH": str(ROOT), "YOLO_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.random_yoloe"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found
    assert all(tag in ("dog", "red ball") and shape == [96, 128] for tag, shape in found)
