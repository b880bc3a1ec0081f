from types import SimpleNamespace

from PIL import Image

from eraselora.ui.paper.comparing import winner
from eraselora.ui.templates import fragments


def test_tags_notes_and_model_names_are_shown_as_text():
    markup, picture = "<img src=x onerror=alert(1)>", Image.new("RGB", (4, 4))
    result = SimpleNamespace(models={markup: markup}, notes=[markup])
    pages = [fragments.comparison("", {}, {}, "", result), fragments.attention(picture, {markup: picture})]
    assert [page.count("&lt;img src=x") for page in pages] == [3, 2]
    assert "<img src=x" not in "".join(pages)


def test_compare_says_who_won_and_by_how_much():
    assert winner({"A": 20.0, "B": 24.5, "C": 1.0}, "psnr").startswith(
        "“B” scored best on PSNR, 4.5 above “A”."
    )
    assert "scored the same" in winner({"A": 0.5, "B": 0.5001}, "bg_sim")
