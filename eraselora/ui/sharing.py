"""Handlers for making, opening and deleting links."""

import os
from dataclasses import replace

import gradio as gr
import numpy as np

from eraselora import EraseError, Result
from eraselora.imaging.resize import proxy
from eraselora.ui import fragments
from eraselora.ui.refusals import as_api_error
from eraselora.ui.shares import ShareStore
from eraselora.ui.view import Updates, View, cached, shown
from eraselora.ui.visit import Visit, Work


class Sharing:
    def __init__(self, store: ShareStore, view: View) -> None:
        self.store, self.view = store, view

    def make(self, visit: Visit, everything: bool, request: gr.Request) -> Updates:
        ui, (link, key) = self.view.ui, self._create(visit, everything, request)
        return {ui.links: gr.update(visible=True), ui.link: link, ui.private_link: f"{link}&key={key}"}

    def api(self, visit: Visit, request: gr.Request) -> str:
        """The link to this client's last result. It shows the result alone."""
        with as_api_error():
            return self._create(visit, False, request)[0]

    def open(self, visit: Visit, request: gr.Request) -> Updates:
        ui, query = self.view.ui, request.query_params
        if "share" not in query:
            return {}
        try:
            share = self.store.open(query["share"])
        except EraseError as error:
            return {ui.message: shown(fragments.notice(str(error)))}

        if share.scene is None or share.choices is None:
            updates = {
                ui.shared_card: gr.update(visible=True),
                ui.shared_picture: proxy(share.result.rgb),
                ui.shared_report: fragments.report(share.models),
                ui.shared_download: cached(share.result.file, "erased.png", ui.shared_download),
            }
        else:
            photo = share.scene.photo
            changed = share.scene.mask | np.any(share.result.rgb != photo.rgb, axis=2)
            result = Result(
                share.result.rgb, changed, photo, share.models, ["This result was shared with you."]
            )
            visit.begin(replace(Work.of(share.scene), result=result, choices=share.choices))
            updates = self.view.everything(visit) | self.view.choices(share.choices)
        if "key" in query:
            visit.share = query["share"], query["key"]
            updates[ui.delete_opened] = gr.update(visible=True)
        return updates

    def delete(self, visit: Visit) -> Updates:
        ui = self.view.ui
        if visit.share:
            self.store.delete(*visit.share)
        visit.share = None
        gone = {widget: gr.update(visible=False) for widget in (ui.links, ui.delete_opened, ui.shared_card)}
        return gone | {ui.message: shown(fragments.notice("The link was deleted."))}

    def _create(self, visit: Visit, everything: bool, request: gr.Request) -> tuple[str, str]:
        work = visit.current
        if work is None or work.result is None:
            raise EraseError("There is no result to share yet; erase something first.")
        visit.share = self.store.create(work.result, *((work.scene, work.choices) if everything else ()))
        share_id, key = visit.share
        return f"{_address(request)}/?share={share_id}", key


def _address(request: gr.Request) -> str:
    if host := os.environ.get("SPACE_HOST"):
        return "https://" + host.split(",")[0]
    return request.headers.get("origin") or str(request.base_url).rstrip("/")
