"""The API's details, and the app as an MCP server, through the MCP project's own client."""

import ast
import asyncio
import base64
import io
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from harness import drawn

DRAFT = {"method": "draft"}


def over_mcp(app, talk):
    async def session():
        async with (
            streamable_http_client(f"{app.address}/gradio_api/mcp/") as (reading, writing, _),
            ClientSession(reading, writing) as client,
        ):
            await client.initialize()
            return await talk(client)

    return asyncio.run(session())


@pytest.fixture
def photo(ball_files):
    return f"data:image/png;base64,{base64.b64encode(ball_files[0].read_bytes()).decode()}"


def red_halves(content):
    red = drawn.is_red(np.asarray(Image.open(io.BytesIO(content))))
    return [bool(half.any()) for half in np.hsplit(red, 2)]


def test_the_tools_describe_every_argument_and_none_reads_another_callers_result(space):
    tools = over_mcp(space, lambda client: client.list_tools()).tools
    assert {tool.name: tool.inputSchema["required"] for tool in tools} == {
        "erase": ["image"],
        "detect": ["image"],
    }
    assert all(
        len(each["description"]) > 20 for tool in tools for each in tool.inputSchema["properties"].values()
    )
    assert over_mcp(space, lambda client: client.call_tool("tags", {})).isError


def test_an_agent_finds_an_object_erases_it_and_gets_the_verdict(space, photo):
    async def talk(client):
        found = ast.literal_eval((await client.call_tool("detect", {"image": photo})).content[0].text)
        box = min(each["box"] for each in found["objects"])
        arguments = {"image": photo, "boxes": [box], "settings": DRAFT}
        return [await client.call_tool("erase", arguments | {"details": each}) for each in (False, True)]

    plain, detailed = over_mcp(space, talk)
    assert red_halves(base64.b64decode(plain.content[0].data)) == [False, True]
    details = ast.literal_eval(detailed.content[0].text)
    assert (details["target"], details["check"]) == (["ball"], [])
    assert red_halves(httpx.get(details["image"]["url"]).content) == [False, True]
    kept = [path for path in (space.folder / "cache").rglob("*.png") if "eraselora-scratch" not in path.parts]
    assert kept == []


def test_an_agent_goes_on_from_an_upload_and_from_its_own_result(space, ball_files):
    (path,) = httpx.post(
        f"{space.address}/gradio_api/upload", files={"files": ball_files[0].read_bytes()}
    ).json()
    address = f"{space.address}/gradio_api/file={path}"
    for point in ([144, 223], [345, 223]):
        arguments = {"image": address, "points": [point], "settings": DRAFT}
        answer = over_mcp(space, lambda client, arguments=arguments: client.call_tool("erase", arguments))
        address = answer.content[1].text.removeprefix("Image URL: ")
    assert red_halves(httpx.get(address).content) == [False, False]
    outside = {"image": f"{space.address}/gradio_api/file={ball_files[0]}"}
    assert over_mcp(space, lambda client: client.call_tool("detect", outside)).isError


def test_an_agent_is_told_what_was_wrong(space, photo):
    answer = over_mcp(space, lambda client: client.call_tool("erase", {"image": photo, "points": [[5]]}))
    assert answer.isError
    assert "Points are [[x, y]]" in answer.content[0].text


def test_a_program_gets_the_picture_and_the_verdict_from_one_call(space, ball_files):
    answer = Client(space.address, verbose=False).predict(
        handle_file(ball_files[0]), points=[[345, 223]], settings=DRAFT, details=True, api_name="/erase"
    )
    assert red_halves(content := Path(answer["image"]).read_bytes()) == [True, False]
    assert b"digitalsourcetype/humanEdits" in content
    assert {"confidence", "check", "background", "models", "notes"} < answer.keys()
