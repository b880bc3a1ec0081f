"""Pictures beside or above each other, each with a caption on it, as one picture to pass on."""

from collections.abc import Mapping

from PIL import Image, ImageDraw, ImageFont

GAP = 0.006  # of a picture's longer side


def captioned(pictures: Mapping[str, Image.Image], *, stacked: bool = False) -> Image.Image:
    """They all have one size. What is see-through becomes white."""
    width, height = next(iter(pictures.values())).size
    gap, letters = round(GAP * max(width, height)), max(12, min(width, height) // 18)
    across, down = (0, height + gap) if stacked else (width + gap, 0)
    last = len(pictures) - 1
    whole = Image.new("RGB", (last * across + width, last * down + height), "white")
    pen, font = ImageDraw.Draw(whole, "RGBA"), ImageFont.load_default(letters)
    for number, (caption, picture) in enumerate(pictures.items()):
        whole.paste(picture := picture.convert("RGBA"), (number * across, number * down), picture)
        corner, margin = (number * across + letters, number * down + letters * 0.8), letters * 0.4
        left, _, right, _ = pen.textbbox(corner, caption, font)
        plate = left - margin, corner[1] - margin / 2, right + margin, corner[1] + letters + margin
        pen.rounded_rectangle(plate, margin, "#000000b0")
        pen.text(corner, caption, "white", font)
    return whole
