import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    brushed = Marks(mask).with_paint(line.drawn((3000, 1500))).without(dab.drawn((3000, 1500))).mask
    assert np.array_equal(brushed[:200], mask[:200])
    assert area(brushed[200:, 900]) == pytest.approx(120, abs=5)
    assert not brushed[200:, 1500].any()


def tap(x, y):
    return Stroke(radius=0.01, points=[(x / 128, y / 128)])


def test_what_a_person_holds_goes_with_one_tap_or_with_its_owner(scene):
    owner = Pick(Instance("person", scene.mask))
    marks = Marks.none((128, 96)).with_picks([owner, Pick(KITE, owner=owner)])
    assert marks.belongings[12, 100]
    assert marks.tapped(tap(100, 12)).picks == (owner,)
    assert marks.tapped(tap(38, 60)).picks == ()


def test_a_spared_person_keeps_an_arm_that_a_neighbours_outline_covers():
    first, second, third = (drawn.block((96, 128), left, 20, left + 30, 80) for left in (30, 54, 6))
    marks = Marks.none((128, 96)).with_picks(Pick(Instance("person", each)) for each in (first, second))
    marks = marks.tapped(tap(40, 50)).with_picks([Pick(Instance("person", third))])
    assert not marks.mask[first].any()
    assert marks.mask[(second | third) & ~first].all()
    assert marks.with_picks([Pick(Instance("person", first))]).mask[first].all()


def test_a_tap_beside_a_wire_spares_that_wire_alone():
    wires = [drawn.block((96, 128), 0, top, 128, top + 1) for top in (10, 30)]
    marks = Marks.none((128, 96)).with_picks([Pick(Instance("wires", wires[0] | wires[1]))])
    assert np.array_equal(marks.tapped(Stroke(radius=0.03, points=[(0.5, 12 / 128)])).mask, wires[1])


@given(st.floats(1e-3, 0.4), st.floats(0.2, 1), st.floats(0, 7), st.floats(0.9, 2), st.sampled_from([-1, 1]))
def test_a_loop_is_one_at_any_size_and_neither_an_arc_nor_a_zigzag_is(size, shape, start, turns, way):
    def path(turns):
        angles = start + way * np.linspace(0, 2 * np.pi * turns, 40)
        return np.stack([np.cos(angles), shape * np.sin(angles)], axis=1)

    def is_loop(points, brush=0.5):
        return Stroke(radius=brush * shape * size, points=(0.5 + size * np.array(points)).tolist()).is_loop

    assert is_loop(path(turns))
    assert not is_loop(path(turns), brush=1.1)  # it has painted all that it goes around
    assert not is_loop(path(0.45))
    assert not is_loop([((-1) ** row, shape * row / 3) for row in range(3 + int(start))])
