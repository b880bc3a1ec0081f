"""Handlers for the breakdown and its correction. They run on the CPU and cost no quota."""

import re
from dataclasses import replace
from typing import cast

import gradio as gr
import numpy as np
from PIL import ImageDraw

from eraselora import EraseError, Scene
from eraselora.analyse.corrections import (
    Correction,
    Exclude,
    Group,
    MarkShadow,
    Move,
    NameBackground,
    Release,
)
from eraselora.formats.photos.write import without_location
from eraselora.formats.scene_file import encode_scene
from eraselora.imaging import overlays
from eraselora.imaging.resize import proxy, size_of
from eraselora.imaging.shapes import Box, area, grow, piece_at, solid
from eraselora.ui.layout import ADD, ADD_SHADOW, BOX, REMOVE_SHADOW
from eraselora.ui.selecting import point_in, take_strokes
from eraselora.ui.studio import Studio
from eraselora.ui.view import Updates, View, cached
from eraselora.ui.visit import Visit
from eraselora.values.scene import Instance, Mask, union
from eraselora.values.tags import clean_tag, clean_tags

ADDED_TAG = "marked object"


class Correcting:
    def __init__(self, studio: Studio, view: View) -> None:
        self.studio, self.view = studio, view

    def look(self, visit: Visit, drawing: str) -> Updates:
        take_strokes(visit, drawing)
        visit.current = self.studio.break_down(visit.work)
        return self.view.everything(visit)

    def click(self, visit: Visit, action: str, shape: str, click: gr.SelectData) -> Updates:
        scene = _scene(visit)
        small, cpu = proxy(scene.photo.rgb), self.studio.cpu
        x, y = point_in(click, size_of(small))
        corner, visit.corner = visit.corner, None
        if shape == BOX and corner is None:
            visit.corner, picture = (x, y), overlays.numbered_breakdown(scene)
            ImageDraw.Draw(picture).circle((x, y), max(4, picture.width / 120), "white", "black", 2)
            return {self.view.ui.overlay: picture}

        x0, y0 = corner if shape == BOX and corner else (x, y)
        box = Box(min(x, x0), min(y, y0), max(x, x0) + 1, max(y, y0) + 1)
        if action == REMOVE_SHADOW:
            return self._apply(visit, MarkShadow(_shadow_at(scene, box, whole=shape != BOX), False))
        if action in (ADD, ADD_SHADOW):
            mask = cpu.outline(small, box) if shape == BOX else cpu.pick(small, x, y)
            if not mask.any():
                raise EraseError("No object was found there; try its middle, or a box around it.")
            added = (
                Exclude(Instance(ADDED_TAG, solid(mask)))
                if action == ADD
                else MarkShadow(grow(mask, 3), True)
            )
            return self._apply(visit, added)
        return self._apply(visit, Release(_non_targets_at(scene, box, whole=shape == BOX)))

    def move(self, visit: Visit, tag: str | None, group: str) -> Updates:
        if not (tag := clean_tag(tag or "")):
            raise EraseError("Choose or type a tag to move.")
        return self._apply(visit, Move(tag, cast(Group, group))) | self.view.selection(visit.work)

    def name_background(self, visit: Visit, text: str) -> Updates:
        typed = clean_tags(re.split(r"[,;\n]", text))[:8]
        updates = self._apply(visit, NameBackground(tuple(typed)))
        if refused := [tag for tag in typed if tag not in _scene(visit).background]:
            gr.Info(f"Left out, since the target would grow back: {', '.join(refused)}.")
        return updates

    def save_scene(self, visit: Visit) -> Updates:
        scene, widget = _scene(visit), self.view.ui.scene_file
        content = encode_scene(replace(scene, photo=without_location(scene.photo)))
        return {widget: cached(content, "scene.json", widget)}

    def _apply(self, visit: Visit, correction: Correction) -> Updates:
        work, scene = visit.work, self.studio.cpu.correct(_scene(visit), [correction])
        # A new target lives on in the mask, which the visitor may go on to change.
        lasting = () if isinstance(correction, Move) and correction.group == "target" else (correction,)
        visit.advance(
            replace(work, scene=scene, mask=scene.mask, corrections=work.corrections + lasting, result=None)
        )
        return self.view.outcome(visit)


def _scene(visit: Visit) -> Scene:
    if visit.work.scene is None:
        raise EraseError('There is no breakdown yet; press "See the breakdown first".')
    return visit.work.scene


def _shadow_at(scene: Scene, box: Box, *, whole: bool) -> Mask:
    """The whole patch of shadow under a point, or the part inside a box."""
    if scene.shadow is None or not scene.shadow[box.slices].any():
        raise EraseError("There is no shadow there; aim at a green area.")
    if whole:
        return piece_at(scene.shadow, box.left, box.top)
    region = np.zeros_like(scene.shadow)
    region[box.slices] = True
    return region


def _non_targets_at(scene: Scene, box: Box, *, whole: bool) -> Mask:
    """Those mostly inside a box, or the smallest one under a point."""
    masks = sorted((each.mask for each in scene.excluded), key=area)
    hits = [mask for mask in masks if area(mask[box.slices]) > (area(mask) / 2 if whole else 0)]
    if not hits:
        raise EraseError("There is no non-target there; aim at a blue object.")
    return union(hits if whole else hits[:1])
