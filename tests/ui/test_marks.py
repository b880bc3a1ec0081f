import numpy as np
import pytest

from eraselora.analyse.selection import Pick
from eraselora.imaging.shapes import area
from eraselora.ui.sessions.marks import Marks, Stroke
from eraselora.values.scene import Instance
from harness import drawn

KITE = Instance("kite", drawn.disc((96, 128), 100, 12, 6))


def test_strokes_paint_and_rub_out_and_leave_the_rest_of_a_fine_mask_alone():
    mask = np.zeros((1500, 3000), bool)
    mask[:, ::2][:100] = True
    line, dab = (
        Stroke(radius=0.02, points=[(0.2, 0.25), (0.8, 0.25)]),
        Stroke(radius=0.05, points=[(0.5, 0.25)]),
    )
    brushed = Marks(mask).with_paint(line.drawn((3000, 1500))).rubbed(dab.drawn((3000, 1500))).mask
    assert np.array_equal(brushed[:200], mask[:200])
    assert area(brushed[200:, 900]) == pytest.approx(120, abs=5)
    assert not brushed[200:, 1500].any()


def test_what_a_person_holds_goes_with_one_click_or_with_its_owner(scene):
    owner = Pick(Instance("person", scene.mask))
    marks = Marks.none((128, 96)).with_picks([owner, Pick(KITE, owner=owner)])
    assert marks.belongings[12, 100]
    assert marks.clicked(Stroke(radius=0.01, points=[(100 / 128, 12 / 128)])).picks == (owner,)
    assert marks.clicked(Stroke(radius=0.01, points=[(0.3, 60 / 128)])).picks == ()
