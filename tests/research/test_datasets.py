"""Each layout, written out small as its publishers lay it out."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

from eraselora import EraseError
from eraselora.research.evaluation.datasets import open_dataset
from harness import drawn

SCENE, EMPTY = drawn.balls(), drawn.meadow()
BIG, SMALL = drawn.block((96, 128), 10, 10, 50, 50), drawn.block((96, 128), 80, 20, 100, 40)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def only_case(source, layout, name, **options):
    dataset = open_dataset(source, **options)
    assert (dataset.layout, list(dataset.cases)) == (layout, [name])
    return dataset.cases[name]()


@pytest.mark.parametrize("description", [None, '\ufeff{"target": "ball", "licence": 1}\r\n'])
def test_folders_of_cases_with_or_without_a_description(tmp_path, description):
    for name, array in {
        "Image.JPG": SCENE.photo.rgb,
        "mask.png": SCENE.mask,
        "labels.png": SCENE.labels,
    }.items():
        save(tmp_path / "a" / name, array)
    (tmp_path / "notes").mkdir()
    if description:
        (tmp_path / "a/case.json").write_text(description, "utf-8")
    case = only_case(tmp_path, "folders", "a")
    assert np.array_equal(case.labels, SCENE.labels)
    assert (case.truth, case.target) == (None, "ball" if description else "")


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ({"target": "ball", "objects": ["ball", "dog"]}, False),
        ({"target": "Ball ", "objects": ["ball", "red ball"]}, True),
        ({"target": ["ball", "ball"], "objects": ["ball", "ball"]}, False),
        ({"target": ["dog", "ball"], "non_targets": ["Balls"]}, True),
        ({"non_targets": ["ball"]}, False),
    ],
)
def test_a_look_alike_is_another_of_the_targets_kind_however_it_is_written(tmp_path, description, expected):
    save(tmp_path / "a/image.png", SCENE.photo.rgb)
    save(tmp_path / "a/mask.png", SCENE.mask)
    (tmp_path / "a/case.json").write_text(json.dumps(description))
    assert only_case(tmp_path, "folders", "a").look_alike is expected


def test_labels_on_another_scale_are_refused_by_name(tmp_path):
    for name, array in {"image": SCENE.photo.rgb, "mask": SCENE.mask, "labels": 127 * SCENE.labels}.items():
        save(tmp_path / "a" / f"{name}.png", array)
    with pytest.raises(EraseError, match=r"labels\.png must .* 0, 1 and 2"):
        only_case(tmp_path, "folders", "a")


def test_removal_bench(tmp_path):
    for folder, array in {"images": SCENE.photo.rgb, "masks": SCENE.mask, "gt": EMPTY}.items():
        save(tmp_path / folder / "7.png", array)
    case = only_case(tmp_path, "RemovalBench", "7")
    assert np.array_equal(case.truth, EMPTY)
    assert (case.others, case.labels_from) == (None, "the locator")


def test_rord_gives_each_scenes_middle_frame_with_its_mask_turned_round(tmp_path):
    save(tmp_path / "img/room/room_G0001.jpg", EMPTY)
    for number, mask in enumerate([BIG, SCENE.mask, SMALL], 1):
        save(tmp_path / f"img/room/room_F000{number}.jpg", SCENE.photo.rgb)
        save(tmp_path / f"mask/room/room_F000{number}_M.png", ~mask)
    case = only_case(tmp_path, "RORD", "room")
    assert np.array_equal(case.mask, SCENE.mask)
    assert not drawn.is_red(case.truth).any()


def test_coco_erases_the_largest_object_and_labels_the_others_in_every_encoding(tmp_path):
    save(tmp_path / "val2017/001.jpg", EMPTY)
    packed = run_lengths.encode(np.asfortranarray(SMALL, np.uint8))
    crowd = {"size": [96, 128], "counts": [96 * 126, 96 * 2]}
    outlines = [
        ([[10, 10, 50, 10, 50, 50, 10, 50]], [10, 10, 40, 40], 0),
        (packed | {"counts": packed["counts"].decode()}, [80, 20, 20, 20], 0),
        (crowd, [0, 0, 60, 60], 1),
    ]
    content = {
        "images": [{"id": n, "file_name": f"00{n}.jpg", "width": 128, "height": 96} for n in (1, 2)],
        "categories": [{"id": 5, "name": "crate"}],
        "annotations": [
            {"image_id": n, "category_id": 5, "segmentation": outline, "bbox": box, "iscrowd": is_crowd}
            for outline, box, is_crowd in outlines
            for n in (1, 2)
        ],
    }
    (tmp_path / "annotations").mkdir()
    (path := tmp_path / "annotations/instances_val2017.json").write_text(json.dumps(content))
    case = only_case(path, "COCO", "001")
    assert np.array_equal(case.mask, BIG)
    assert np.array_equal(case.others, SMALL | drawn.block((96, 128), 126, 0, 128, 96))
    assert (case.target, case.labels_from, case.look_alike) == (
        "crate",
        "the other annotated instances",
        True,
    )


def test_open_images_masks_are_found_anywhere_below_the_list_and_fitted_to_the_photo(tmp_path):
    save(tmp_path / "pictures/ab12.jpg", EMPTY)
    lines = ["MaskPath,ImageID,LabelName,BoxID,BoxXMin,BoxXMax,BoxYMin,BoxYMax,PredictedIoU,Clicks"]
    for name, mask, side in [("small", SMALL, 0.2), ("big", BIG, 0.4)]:
        save(tmp_path / f"set/validation-masks-a/ab12_m0_{name}.png", mask.repeat(2, 0).repeat(2, 1))
        lines.append(f"ab12_m0_{name}.png , ab12 ,/m/0,{name},0,{side},0,{side},0.0,")
    (path := tmp_path / "set/validation-annotations-object-segmentation.csv").write_text("\n".join(lines))
    case = only_case(path, "Open Images", "ab12", images=tmp_path / "pictures")
    assert np.array_equal(case.mask, BIG)
    assert np.array_equal(case.others, SMALL)
    assert case.look_alike
    path.write_text("\n".join(lines).replace("/m/0,small", "/m/1,small"))
    assert not only_case(path, "Open Images", "ab12", images=tmp_path / "pictures").look_alike
    path.write_text("\n".join(lines).replace("0.4", "n/a"))
    with pytest.raises(EraseError, match=r"line 3: .*'n/a'"):
        open_dataset(path, images=tmp_path / "pictures")


@pytest.mark.parametrize(
    ("name", "cause"), [("a.json", "not COCO"), ("a.csv", "no column 'ImageID'"), ("", "no cases")]
)
def test_anything_else_is_one_sentence(tmp_path, name, cause):
    if name:
        (tmp_path / name).write_text("a;b\n1;2\n")
    with pytest.raises(EraseError, match=cause):
        open_dataset(tmp_path / name)
