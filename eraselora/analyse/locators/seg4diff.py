"""Seg4Diff (Kim et al., 2025), without its fine-tuning: masks from the backbone's own attention."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from eraselora.analyse.locators.base import Found, Locator, most_confident
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import pieces
from eraselora.models.backbones.base import Backbone
from eraselora.models.backbones.tag_attention import tag_attention, watch
from eraselora.values.scene import Pixels
from eraselora.values.sizes import size_of
from eraselora.values.tags import clean_tags

TIMESTEP = 520.0  # 8 steps from the end of SD3's 28
MOST_PIECES = 12  # of one tag


class Seg4Diff(Locator):
    def __init__(self, backbone: Backbone, segmenter: Segmenter) -> None:
        super().__init__(segmenter)
        self.backbone = backbone

    @torch.no_grad()
    def find(self, photo: Pixels, tags: Sequence[str], background: Sequence[str] = ()) -> list[Found]:
        """Each pixel goes to the tag that it attends to most, so the background's tags compete too."""
        backbone = self.backbone
        prompt = backbone.prompt(clean_tags([*(background or ["background"]), *tags]))
        latent = backbone.encode(resize(photo, backbone.working_size(size_of(photo), backbone.native_side)))
        noise = torch.randn(latent.shape, generator=torch.Generator().manual_seed(0)).to(latent.device)
        timestep = latent.new_tensor([TIMESTEP])
        with backbone.reserved(), watch(backbone.tag_layers()) as seen:
            noisy = backbone.noising.add_noise(latent, noise, timestep)
            backbone.predict(noisy, timestep, prompt.inputs, backbone.official_guidance)
        maps = tag_attention(seen, prompt.tag_rows, backbone.text_keys, latent.shape[2:])
        shares, winners = (
            each.cpu().numpy()
            for each in F.interpolate(maps / maps.sum(dim=1), photo.shape[:2], mode="bilinear")[0].max(dim=0)
        )
        return most_confident(
            Found(tag, float(shares[piece].mean()), piece)
            for index, tag in enumerate(prompt.tags)
            if tag in tags
            for piece in pieces(winners == index, MOST_PIECES)
        )
