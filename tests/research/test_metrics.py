import cv2
import numpy as np
import pytest
import torch
from skimage.metrics import peak_signal_noise_ratio

from eraselora.research.evaluation import fidelity
from eraselora.research.evaluation.similarity import Similarity, background_preservation
from eraselora.values.settings import DINOV2
from harness import drawn

CPU, SCENE, EMPTY = torch.device("cpu"), drawn.balls(), drawn.meadow()
PHOTO, MASK = SCENE.photo.rgb, SCENE.mask
CLEAN = np.where(MASK[..., None], EMPTY, PHOTO)


def test_paired_metrics_look_inside_the_mask_alone():
    expected = peak_signal_noise_ratio(EMPTY[MASK], PHOTO[MASK])
    assert fidelity.psnr(PHOTO, EMPTY, MASK) == pytest.approx(expected)
    assert fidelity.ssim(CLEAN, EMPTY, MASK) == pytest.approx(1)
    assert fidelity.ssim(PHOTO, EMPTY, MASK) < 0.4
    assert fidelity.detail(cv2.GaussianBlur(EMPTY, (0, 0), 2), EMPTY, MASK) < 0.1


def test_background_preservation_looks_outside_it_alone():
    assert background_preservation(PHOTO, CLEAN, MASK) == pytest.approx(1)
    assert background_preservation(PHOTO, cv2.GaussianBlur(PHOTO, (0, 0), 2), MASK) < 0.8


def test_equations_6_and_7_by_hand(tiny, monkeypatch):
    similarity = Similarity(tiny("dinov3"), CPU)
    assert similarity._encode(PHOTO).shape == (28, 28, 16)
    monkeypatch.setattr(similarity, "_encode", lambda pixels: pixels.astype(np.float32))
    labels = np.array([[0, 1], [2, 2]], np.uint8)
    photo = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 0, 1]]])
    result = np.array([[[3, 0, 4], [9, 9, 9]], [[9, 9, 9], [9, 9, 9]]])
    enlarged = (each.repeat(224, 0).repeat(224, 1) for each in (photo, result, labels))
    assert similarity(*enlarged) == pytest.approx({"bg_sim": 0.8, "fg_sim": 0.2 * 0.6 / 2**0.5})


@pytest.mark.models
def test_real_features_and_lpips_prefer_the_clean_result():
    similarity, lpips = Similarity(DINOV2, CPU), fidelity.Lpips(CPU)
    kept, gone = (similarity(PHOTO, result, SCENE.labels) for result in (PHOTO, CLEAN))
    assert gone["bg_sim"] > kept["bg_sim"] + 0.2
    assert gone["fg_sim"] < kept["fg_sim"] - 0.2
    other_grass = np.where(MASK[..., None], drawn.meadow(seed=1), PHOTO)
    assert 0 == lpips(CLEAN, CLEAN, MASK) < lpips(other_grass, CLEAN, MASK) < lpips(PHOTO, CLEAN, MASK) / 2
