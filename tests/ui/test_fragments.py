import pytest
from PIL import Image

from eraselora.research.showing.comparisons import Comparison, Panel
from eraselora.ui.templates import fragments

PICTURE = Image.new("RGB", (4, 4))


def comparison(metric, *scores, **more):
    panels = [Panel(title, PICTURE, {metric: score}) for title, score in zip("ABC", scores, strict=False)]
    return Comparison(panels, metric, **more)


def test_tags_notes_and_model_names_are_shown_as_text():
    markup = "<img src=x onerror=alert(1)>"
    pages = [
        fragments.comparison(comparison("psnr", 1, 2, models={markup: markup}, notes=[markup]), ""),
        fragments.learning({"loss": [2, 1]}, fragments.puzzle(PICTURE, [markup])),
        fragments.attention({markup: PICTURE}),
    ]
    assert [page.count("&lt;img src=x") for page in pages] == [3, 1, 1]
    assert "<img src=x" not in "".join(pages)


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        (("psnr", 20.0, 24.5, 1.0), "On PSNR, “B” leads “A” by 4.5."),
        (("psnr", 20.0, 20.4), "On PSNR, “B” and “A” are too close to call."),
        (("bg_sim", 0.501, 0.5), "On BG Sim., “A” and “B” are too close to call."),
    ],
)
def test_only_a_clear_lead_is_called_one(scores, outcome):
    assert comparison(*scores).outcome == outcome
