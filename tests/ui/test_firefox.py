"""The main flow in Firefox. Playwright drives only its own build of that, so this uses Mozilla's driver."""

import shutil

import httpx
import pytest
from marionette_driver.marionette import Marionette

from harness import drawn
from harness.servers import free_port, wait_for
from tests.ui.test_marking import BALLS

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not FIREFOX, reason="needs Firefox")]
IS_RED = """const canvas = document.querySelector("canvas");
    const place = [0.35 * canvas.width, 0.62 * canvas.height];
    const [red, green] = canvas.getContext("2d").getImageData(...place, 1, 1).data;
    return red > green + 40;"""


@pytest.fixture
def firefox(tmp_path):
    firefox = Marionette(
        app="fxdesktop", bin=FIREFOX, headless=True, port=free_port(), gecko_log=str(tmp_path / "log")
    )
    firefox.start_session()
    firefox.set_window_rect(width=1280, height=900)
    yield firefox
    firefox.cleanup()


def test_a_tap_an_erase_the_slider_the_breakdown_and_a_link(firefox, space, ball_files):
    def find(selector):
        found = wait_for(lambda: firefox.find_elements("css selector", selector), seconds=60)[0]
        wait_for(lambda: found.is_displayed() or found.tag_name == "input", seconds=60)
        return found

    firefox.navigate(space.address)
    find("#upload input").send_keys(str(ball_files[0]))
    canvas, mouse = (
        find("canvas[data-shows]"),
        firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}),
    )
    width, height = (int(canvas.rect[side]) for side in ("width", "height"))
    mouse.pointer_move(-width // 6, height // 8, origin=canvas).click().perform()
    find("canvas[data-shows='photo,marks']")
    find("#erase").click()
    find("#download")
    wait_for(lambda: not firefox.execute_script(IS_RED), seconds=30)
    find("#split").send_keys("\ue010")  # End
    wait_for(lambda: firefox.execute_script(IS_RED), seconds=30)

    find("[data-show=breakdown]").click()
    assert "ball" in find("#labels").text
    for selector in ("[data-show=result]", "#share", "[data-share=everything]"):
        find(selector).click()
    firefox.navigate(find("#new-links input").get_property("value"))
    shared = drawn.decoded(httpx.get(find("#shared").get_property("src")).content)
    assert drawn.is_red(shared)[BALLS.mask].mean() < 0.1
    assert find("#original").rect == find("#shared").rect
