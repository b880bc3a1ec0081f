import pytest

from eraselora import EraseError
from eraselora.ui.settings import Settings, defaults, methods
from harness import offline, scripted_app

ERASER = offline.eraser()


@pytest.mark.parametrize(
    "change",
    [
        {"rank": 0},
        {"method": "<b>"},
        {"method": "plain"},  # this server has no backbone
        {"method": ["draft"]},
        {"rank": 2.5},
        {"steps": 10**6},
        {"puzzle_weight": float("nan")},
        {"seed": ""},
        {"seed": -1},
        {"window": 4096},
        {"learning_rate": "fast"},
        {"shadows": "perhaps"},
        {"puzzle": "perhaps"},
    ],
)
def test_settings_are_bounded_on_the_server(change):
    with pytest.raises(EraseError, match="must be"):
        Settings().updated(change, ERASER)


def test_every_wrong_field_is_named_and_the_servers_other_settings_are_out_of_reach():
    with pytest.raises(
        EraseError, match=r"^rank must be a whole number from 1 to 128, not 200; start must be"
    ):
        Settings().updated({"rank": 200, "start": 2}, ERASER)
    with pytest.raises(EraseError, match="There is no setting 'batch'"):
        Settings().updated({"batch": 64}, ERASER)


def test_a_blank_field_is_the_servers_own_even_beyond_the_pages_bounds():
    eraser = offline.eraser(steps=1000, method="draft-lora")
    assert Settings().updated(defaults(eraser), eraser) == Settings()
    assert Settings(4, {"steps": 9}).updated({"steps": None}, eraser) == Settings(4)
    assert "draft-lora" in methods(eraser).keys() - methods(ERASER)


def test_without_either_loss_nothing_is_trained():
    settings = Settings().updated({"recon": False, "puzzle": False}, ERASER)
    assert ERASER.recipe_with(settings.changes).steps == 0
    assert Settings().updated({"recon": True, "puzzle": False}, ERASER).changes == {"puzzle_weight": 0}


class TestAServerStartedWithTwoSamples:
    @pytest.fixture
    def runner(self):
        return scripted_app.runner(samples=2)

    def test_it_shows_and_draws_two(self, new_tab, scene):
        (tab := new_tab(scene)).erase(**tab.shown["settings"])
        assert (tab.settled()["settings"]["samples"], len(tab.shown["result"]["variants"])) == (2, 2)
