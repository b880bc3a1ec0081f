"""A model in the cache needs no network, and one that cannot be downloaded is reported within seconds."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import constants, get_session, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from eraselora.values.errors import EraseError

PATIENCE = 5  # seconds for the Hub to answer
# Mirrors of the Hub advise a timeout of decades, which overflows when httpx2 opens a connection.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def cache_first[Loaded](load: Callable[[str], Loaded], name: str) -> Loaded:
    """`load` takes a hub id or a folder, and is given the cache's folder if that will do.

    Given an id, transformers asks the Hub for some files even with `local_files_only`.
    """
    if not Path(name).exists():
        if folder := cached_folder(name):
            with suppress(OSError, ValueError, TypeError):  # some of its files are not here yet
                return load(str(folder))
        check_hub(name)
    return load(name)


def cached_folder(name: str) -> Path | None:
    """It is named after its commit."""
    with suppress(HFValidationError):
        for file in ("config.json", "model_index.json"):
            if found := cached_file(name, file):
                return found.parent
    return None


def cached_file(name: str, file: str, revision: str | None = None) -> Path | None:
    found = try_to_load_from_cache(name, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def fetch_file(name: str, file: str, revision: str | None = None) -> Path:
    if found := cached_file(name, file, revision):
        return found
    check_hub(name)
    return Path(hf_hub_download(name, file, revision=revision))


def how_to_get(gated: str) -> str:
    return f"accept its licence at https://huggingface.co/{gated} and set HF_TOKEN"


def check_hub(name: str) -> None:
    """A download retries for minutes when the Hub is out of reach, so one quick request goes first."""
    validate_repo_id(name)
    try:
        # Not for a file: a mirror may fetch that first, and take long to answer.
        status = get_session().head(constants.ENDPOINT, timeout=PATIENCE).status_code
    except Exception:  # those of whichever HTTP client the Hub's library uses
        status = HTTPStatus.SERVICE_UNAVAILABLE
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise EraseError(
            f"{name} is not on this machine, and the Hugging Face Hub does not answer; check the connection."
        )
