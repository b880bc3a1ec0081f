"""Links and uploads, in a real browser, across a restart of the server."""

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def make_link(visitor, button):
    visitor.expand("Share")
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
    visitor.upload(ball_files[0])
    visitor.page.reload()
    listed = visitor.page.locator("#links li")
    expect(listed).to_contain_text(["balls: shows the result alone", "balls: shows the result, the original"])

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


def test_a_link_opens_on_the_result_and_has_a_preview_for_chat_apps(visitor, ball_files):
    visitor.upload(*ball_files)
    visitor.erase()
    result, link = visitor.result(), make_link(visitor, "Link with the original too")
    private = visitor.button("Copy a private link that deletes it").get_attribute("data-copy")
    visitor.page.goto(link)
    expect(visitor.page.locator("#shared")).to_be_in_viewport(ratio=1)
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


def test_a_share_folder_that_cannot_be_written_is_not_named(visit, space, ball_files):
    visitor, shares = visit(space.address), space.folder / "shares"
    visitor.upload(*ball_files)
    visitor.erase()
    shares.mkdir(exist_ok=True)
    aside = shares.rename(shares.with_name("aside"))
    shares.touch()
    try:
        visitor.expand("Share")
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
    assert [path.name for path in uploads()] == ["image.png"]  # the drawing in "Watch it learn"
    visitor.page.reload()
    visitor.sees("Your earlier work is no longer on the server")
    assert httpx.get(link).status_code == 200
    visitor.press("Delete")
    visitor.sees("The link was deleted.")
    assert httpx.get(link).status_code == 404
