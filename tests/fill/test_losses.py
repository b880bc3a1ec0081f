import math

import pytest
import torch

from eraselora.fill.adapting.losses import reconstruction_loss
from eraselora.fill.brsa import losses

LABELS = torch.tensor([[0, 0, 1], [2, 2, 2]])
MAPS = torch.tensor([[[0.9, 0.7, 0.2], [0.5, 0.4, 0.0]], [[0.1, 0.3, 0.8], [0.5, 0.6, 1.0]]])[None]


def test_reconstruction_sums_channels_and_averages_clean_background():
    error = torch.tensor([[50.0, 60.0, 70.0], [1.0, -2.0, 3.0]]).expand(1, 5, 2, 3)
    # 5 channels * (1 + 4 + 9) / 3 cells
    assert reconstruction_loss(error + 1, torch.ones(1, 5, 2, 3), LABELS).item() == pytest.approx(70 / 3)


def test_reconstruction_has_no_gradient_from_targets_or_non_targets():
    estimate = torch.full((1, 4, 2, 3), 2.0, requires_grad=True)
    reconstruction_loss(estimate, torch.zeros(1, 4, 2, 3), LABELS).backward()
    assert torch.equal(estimate.grad != 0, (LABELS == 2).expand(1, 4, 2, 3))


def test_a_window_without_clean_background_teaches_nothing():
    assert reconstruction_loss(torch.ones(1, 4, 2, 3), torch.zeros(1, 4, 2, 3), LABELS.clamp(max=1)) == 0


def test_maps_are_a_softmax_over_tags_at_temperature_100():
    raw = torch.tensor([0.02 + math.log(3) / 100, 0.02]).view(1, 2, 1, 1)
    assert losses.normalise_maps(raw).flatten().tolist() == pytest.approx([0.75, 0.25])


def test_alignment_is_one_minus_dice_against_labels_0_and_2():
    # The dominant shares are .9 .7 .8 .5 .6 1: 4.5 in all, and 3.7 on the five valid cells.
    assert losses.alignment_loss(MAPS, LABELS).item() == pytest.approx(1 - 2 * 3.7 / (4.5 + 5), abs=1e-6)


def test_diversity_reads_the_weakest_tag_inside_the_hole():
    # The peaks in the hole are .9 and .3. The second tag's .8 and 1 lie outside it.
    assert losses.diversity_loss(MAPS, LABELS).item() == pytest.approx(0.7)
