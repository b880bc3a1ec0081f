"""How close two pictures are, inside a region."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import safe_open
from skimage.metrics import structural_similarity

from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box
from eraselora.models.hub import fetch_file
from eraselora.models.loading import loading
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

MAX_PSNR = 60.0  # for an exact match, so that means stay finite
VGG = "timm/vgg16.tv_in1k"  # torchvision's weights, which LPIPS was calibrated on
LPIPS_SIDE = 1024
LPIPS_MARGIN = 112  # beyond this, a pixel is outside the receptive field of every place in the region


def psnr(pixels: Pixels, truth: Pixels, within: Mask) -> float:
    return min(MAX_PSNR, cv2.PSNR(pixels[within], truth[within]))


def ssim(pixels: Pixels, truth: Pixels, within: Mask) -> float:
    """With Wang et al.'s Gaussian window. Outside the region the two count as equal."""
    first, second = np.where(within[..., None], pixels, truth).astype(np.float32), truth.astype(np.float32)
    _, local = structural_similarity(
        first,
        second,
        channel_axis=2,
        data_range=255,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    return float(local[within].mean())


def detail(pixels: Pixels, truth: Pixels, within: Mask) -> float:
    """Mean absolute Laplacian over the truth's. A blur raises PSNR, and lowers this."""
    ours, true = (
        float(np.abs(cv2.Laplacian(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), cv2.CV_32F))[within].mean())
        for each in (pixels, truth)
    )
    return (ours + 1e-3) / (true + 1e-3)


def error_removed(pixels: Pixels, photo: Pixels, truth: Pixels, within: Mask) -> float:
    """How much of the photo's mean error against the truth is gone: 0 is none, 1 is all."""
    after, before = (float(cv2.absdiff(each[within], truth[within]).mean()) for each in (pixels, photo))
    return 1 - (after + 1e-3) / (before + 1e-3)


class Lpips:
    """The authors' VGG metric, as a map that is averaged over the region."""

    def __init__(self, device: torch.device) -> None:
        import lpips

        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            self.model = lpips.LPIPS(net="vgg", pretrained=False, spatial=True, pnet_rand=True, verbose=False)
        # The package's own file, as trusted as its code, and too old for torch's safe loader.
        heads = torch.load(
            Path(lpips.__file__).with_name("weights") / "v0.1/vgg.pth", "cpu", weights_only=False
        )
        self.model.load_state_dict(heads, strict=False)
        with loading(VGG), safe_open(fetch_file(VGG, "model.safetensors"), "pt") as weights:
            # The trunk keeps torchvision's layer numbers: slice2.5.weight is features.5.weight.
            names = {name: f"features.{name.partition('.')[2]}" for name in self.model.net.state_dict()}
            self.model.net.load_state_dict({name: weights.get_tensor(each) for name, each in names.items()})
        self.model.to(device)
        self.device = device

    @torch.no_grad()
    def __call__(self, pixels: Pixels, truth: Pixels, within: Mask) -> float:
        pair = [proxy(each, LPIPS_SIDE) for each in (pixels, truth)]
        within = resize_mask(within, size_of(pair[0]))
        crop = Box.around(within).padded(LPIPS_MARGIN, size_of(within)).slices
        first, second = (
            torch.tensor(each[crop], device=self.device).permute(2, 0, 1) / 127.5 - 1 for each in pair
        )
        return float(self.model(first[None], second[None])[0, 0].cpu().numpy()[within[crop]].mean())
