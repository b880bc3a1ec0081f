import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from eraselora.models import memo
from eraselora.models.memo import Memo


def picture(number):
    return np.full((4, 4, 3), number, np.uint8)


def test_thirty_crowded_photos_fit_and_then_the_bytes_are_bounded():
    model, masks = Memo(), [np.tri(960, 1280, number, bool) for number in range(48)]
    features = np.zeros(6_600_000, np.uint8)  # as large as SAM 2's on a CPU
    for number in range(30):
        model.get(picture(number), lambda: (features, masks))
    assert np.array_equal(model.get(picture(0), list)[1], masks)
    for number in range(30, 110):
        model.get(picture(number), lambda: features)
    assert memo._answers.currsize <= memo.CAPACITY
    assert model.get(picture(1), list) == []
    memo._answers.clear()


def test_models_keep_their_answers_apart_and_a_picture_can_be_forgotten():
    first, second = Memo(), Memo()
    assert (first.get(picture(0), lambda: 1), second.get(picture(0), lambda: 2)) == (1, 2)
    first.get(picture(1), lambda: 3)
    memo.forget(memo.key_of(picture(0)))
    assert (second.get(picture(0), lambda: 4), first.get(picture(1), lambda: 5)) == (4, 3)


def test_a_slow_answer_holds_up_only_those_who_ask_for_the_same_picture():
    model, began, gate = Memo(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(model.get, picture(0), lambda: (began.set(), gate.wait(20))[1])
        began.wait()
        same = pool.submit(model.get, picture(0), lambda: "computed again")
        assert model.get(picture(1), lambda: 1) == 1
        gate.set()
    assert (slow.result(), same.result()) == (True, True)
