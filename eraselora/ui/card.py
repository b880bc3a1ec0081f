"""What the page says of a breakdown, in words."""

from collections import Counter
from typing import Any

from eraselora import Scene
from eraselora.imaging.overlays import additions, places


def card_of(scene: Scene) -> dict[str, Any]:
    located = list(dict.fromkeys(each.tag for each in scene.surfaces))
    off = {each.tag for each in scene.switched_off}
    return {
        "target": scene.target,
        "non_targets": Counter(each.tag for each in scene.excluded).most_common(),
        "background": [
            {"tag": tag, "on": tag not in off, "located": tag in located}
            for tag in dict.fromkeys([*located, *scene.background])
        ],
        "places": places(scene),
        "additions": [group for _, group in additions(scene)],
        "dropped": scene.dropped,
        "notes": scene.notes,
        "models": scene.models,
    }
