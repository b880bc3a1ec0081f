"""Links and uploads, in a real browser, across a restart of the server."""

from datetime import date

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import expect

from harness import drawn
from harness.servers import wait_for

pytestmark = pytest.mark.browser


def open_sharing(visitor):
    visitor.settle()
    if visitor.find("#sharing").is_hidden():
        visitor.press("Share")


def make_link(visitor, button):
    open_sharing(visitor)
    visitor.press(button)
    visitor.settle()
    return visitor.page.get_by_label("Link to share").first.input_value()


def test_each_link_is_listed_with_what_it_shows_and_is_deleted_whatever_happened_since(visitor, ball_files):
    visitor.upload(*ball_files)
    visitor.erase()
    full, plain = (
        make_link(visitor, name) for name in ("Link with the original too", "Link to the result alone")
    )
    visitor.erase("Try again")
    open_sharing(visitor)
    expect(visitor.find("#sharing li")).to_have_count(0)  # they show another picture
    visitor.upload(ball_files[0])
    visitor.page.reload()
    listed = visitor.page.locator(".links li")
    expect(listed).to_contain_text(["balls: shows the result alone", "balls: shows the result, the original"])

    expect(listed.locator("time")).to_contain_text([str(date.today().year)] * 2)
    wait_for(lambda: listed.locator("img").evaluate_all("all => all.every((each) => each.naturalWidth)"))

    def original(link):
        return httpx.get(link.replace("?share=", "shared/") + "/original.jpg").status_code

    assert (original(plain), original(full)) == (404, 200)
    listed.last.get_by_role("button", name="Delete", exact=True).click()
    visitor.sees("The link was deleted.")
    assert (httpx.get(full).status_code, original(full), httpx.get(plain).status_code) == (404, 404, 200)

    visitor.page.context.set_offline(True)
    visitor.press("Delete")
    visitor.sees("the link is still there")
    expect(listed).to_have_count(1)


def test_a_link_leads_with_the_slider_shows_the_breakdown_and_has_a_preview(visitor, ball_files):
    visitor.upload(*ball_files)
    visitor.erase()
    result, link = visitor.result(), make_link(visitor, "Link with the original too")
    private = visitor.button("Copy a link that deletes it").get_attribute("data-copy")
    visitor.page.goto(link)
    for selector in ("#shared", "[type=range]"):
        expect(visitor.page.locator(selector)).to_be_in_viewport(ratio=1)
    visitor.page.get_by_label("Before and after").fill("25")
    expect(visitor.page.locator("#original")).to_have_css("clip-path", "inset(0px 75% 0px 0px)")
    expect(visitor.page.locator("#breakdown .label")).to_have_text(["ball", "ball"])
    visitor.sees("The background that filled the gap: green grass, blue sky.")
    wait_for(lambda: visitor.page.locator("#breakdown img").evaluate("image => image.naturalWidth"))
    preview = httpx.get(visitor.page.locator("[property='og:image']").get_attribute("content"))
    assert preview.headers["content-type"] == "image/jpeg"
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("link", name="Download").click()
    assert np.array_equal(Image.open(download.value.path()), result)
    visitor.page.get_by_role("link", name="Open it in the editor").click()
    visitor.sees("This result was shared with you.")
    assert np.array_equal(visitor.result(), result)

    visitor.page.goto(private)
    visitor.press("Delete this link")
    visitor.sees("The link was deleted.")
    visitor.page.goto(link)
    visitor.sees("This link is unknown, has expired or was deleted")
    visitor.page.goto(link.partition("?")[0])
    visitor.settle()
    expect(visitor.page.locator("#links")).to_be_hidden()


def test_a_link_shows_what_is_see_through_as_see_through(new_tab, scene):
    alpha = np.full(scene.mask.shape, 255, np.uint8)
    alpha[:10] = 0
    (tab := new_tab()).send("photo", drawn.encoded(np.dstack([scene.photo.rgb, alpha])))
    tab.send("mask", drawn.encoded(scene.mask))
    tab.erase(method="draft")
    page = tab.http.get("/", params={"share": (share_id := tab.share(everything=True)["id"])}).text
    for name in ("erased", "original"):
        assert f'src="shared/{share_id}/{name}.png"' in page
        assert not drawn.decoded(tab.http.get(f"/shared/{share_id}/{name}.png").content)[:10, :, 3].any()
    assert drawn.decoded(tab.http.get(f"/shared/{share_id}/erased.jpg").content)[:4].min() > 240


def test_a_duplicated_tab_has_its_own_work(visit, space, ball_files, tmp_path):
    first = visit(space.address)
    first.upload(*ball_files)
    first.set("steps", 500)
    first.press("Erase")
    first.sees("Learning the background")
    second = first.duplicate()
    second.sees("Learning the background")
    Image.fromarray(drawn.meadow((30, 40))).save(tmp_path / "private.png")
    second.upload(tmp_path / "private.png")
    first.press("Finish now")
    first.sees("as you asked")
    assert (first.result().shape, second.view()["photo"]["name"]) == ((360, 480, 3), "private")
    shared = httpx.get(
        make_link(first, "Link to the result alone").replace("?share=", "shared/") + "/erased.png"
    )
    assert np.array_equal(drawn.decoded(shared.content), first.result())
    second.page.reload()
    assert second.view()["photo"]["name"] == "private"


def double_click(visitor, button):
    button.dblclick()
    expect(visitor.page.locator(".links li")).to_be_visible()
    button.click()


def lose_the_answer(visitor, button):
    visitor.page.route("**/act?*", lambda route: (route.fetch(), route.abort()), times=1)
    button.click()
    visitor.sees("The connection is lost")


def lose_the_address(visitor, button):
    visitor.page.route("**/shared/find", lambda route: route.abort(), times=2)
    button.click()


def reload_meanwhile(visitor, button):
    sent = []
    visitor.page.route("**/act?*", lambda route: sent.append(route.fetch()), times=1)
    button.click()
    wait_for(lambda: visitor.page.wait_for_timeout(50) or sent)
    visitor.page.reload()


def close_meanwhile(visitor, button):
    """A new tab has no sessionStorage, and so knows nothing of the request."""
    visitor.page.add_init_script("sessionStorage.clear()")
    reload_meanwhile(visitor, button)


def block_site_data(visitor, button):
    visitor.page.evaluate("""() => {
        Object.defineProperty(window, "localStorage", { get() { throw new DOMException("Blocked"); } });
    }""")
    button.click()
    visitor.sees("This browser blocks site data")


@pytest.mark.parametrize(
    "mishap",
    [double_click, lose_the_answer, lose_the_address, reload_meanwhile, close_meanwhile, block_site_data],
)
def test_whatever_befalls_a_share_there_is_one_link_and_its_maker_can_delete_it(
    visit, space, ball_files, mishap
):
    visitor, before = visit(space.address), set((space.folder / "shares").glob("*"))
    visitor.upload(*ball_files)
    visitor.erase()
    open_sharing(visitor)
    original = visitor.page.locator("#to-share figure", has_text="The original").locator("img")
    assert f"photo/{visitor.view()['photo']['original']}" in original.get_attribute("src")
    expect(original).to_be_visible()
    mishap(visitor, visitor.button("Link with the original too"))
    expect(visitor.page.locator(".links li")).to_have_count(1)
    visitor.settle()
    assert len(set((space.folder / "shares").glob("*")) - before) == 1
    visitor.press("Delete")
    visitor.sees("The link was deleted.")
    assert set((space.folder / "shares").glob("*")) == before


def test_a_share_folder_that_cannot_be_written_is_not_named(visit, space, ball_files):
    visitor, shares = visit(space.address), space.folder / "shares"
    visitor.upload(*ball_files)
    visitor.erase()
    shares.mkdir(exist_ok=True)
    aside = shares.rename(shares.with_name("aside"))
    shares.touch()
    try:
        open_sharing(visitor)
        visitor.press("Link to the result alone")
        expect(visitor.page.locator("#message")).to_have_text(
            "This server cannot store links just now; download the result."
        )
    finally:
        shares.unlink()
        aside.rename(shares)


def test_a_restart_removes_every_upload_says_so_and_keeps_links_deletable(visit, space, ball_files, tmp_path):
    def uploads():
        return [
            path for path in (space.folder / "cache").rglob("*") if path.is_file() and path.stat().st_size
        ]

    visitor, client = visit(space.address), Client(space.address, verbose=False, download_files=tmp_path)
    visitor.upload(*ball_files)
    visitor.erase()
    link = make_link(visitor, "Link to the result alone")
    client.predict(*map(handle_file, ball_files), api_name="/erase")
    client.close()
    assert "balls.png" in [path.name for path in uploads()]
    private = next(path for path in uploads() if path.parent.name == "private")
    assert httpx.get(f"{space.address}/gradio_api/file={private}").status_code == 403

    space.restart()
    assert uploads() == []
    visitor.page.reload()
    visitor.sees("Your earlier work is no longer on the server")
    assert httpx.get(link).status_code == 200
    visitor.press("Delete")
    visitor.sees("The link was deleted.")
    assert httpx.get(link).status_code == 404
