"""eraselora deploy"""

import os
import subprocess
from argparse import Namespace
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceHardware, Volume
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from eraselora.values.errors import EraseError, first_line
from eraselora.values.examples import EXAMPLES
from eraselora.values.settings import ASSETS, SD15, SD35_MEDIUM

TOKEN_VARIABLE = "ERASELORA_SPACE_TOKEN"  # not the one that deploys: a Space needs only to read
ZEROGPU = SpaceHardware.ZERO_A10G
ALLOWED = (
    *("README.md", "LICENSE", "app.py", "requirements.txt", "docs/claims.md", "assets/examples/CREDITS.md"),
    *("eraselora/**/*.py", "eraselora/**/*.html", "eraselora/ui/static/*.*", "eraselora/ui/texts/*.*"),
    *("assets/critic.safetensors", "assets/miniature/**/*.json", "assets/miniature/*/*.safetensors"),
    *(f"assets/examples/{name}.{suffix}" for name in EXAMPLES for suffix in ("jpg", "png")),
    "assets/showcase/*.*",
)


def run(arguments: Namespace) -> None:
    name, root, token = arguments.name, ASSETS.parent, os.environ.get(TOKEN_VARIABLE, "").strip()
    if name.count("/") != 1:
        raise EraseError("Name the Space as OWNER/NAME.")
    if not (root / "app.py").is_file():
        raise EraseError("A Space is deployed from a checkout; run python -m eraselora deploy in one.")
    paths = allowed_files(root)
    print(*paths, sep="\n")
    print(f"{len(paths)} files for {name}, on ZeroGPU, with the private bucket {name}-shares at /data.")
    if not token:
        print(
            f"note: Unless it has an HF_TOKEN that can read {SD35_MEDIUM}, the Space runs the older {SD15}. "
            f"To give it one, set {TOKEN_VARIABLE}."
        )
    try:
        validate_repo_id(name)
        if not arguments.dry_run:
            _publish(name, root, paths, token, private=arguments.private)
    except (HfHubHTTPError, HFValidationError, OSError) as error:
        raise EraseError(
            f"Cannot deploy ({first_line(error)}); check the name and `hf auth login`."
        ) from error
    print("Nothing was sent." if arguments.dry_run else f"Deployed: https://huggingface.co/spaces/{name}")


def allowed_files(root: Path) -> list[str]:
    """Those on the list, less any that git does not track. A link could lead anywhere."""
    found = (path for pattern in ALLOWED for path in root.glob(pattern) if not path.is_symlink())
    paths = {path.relative_to(root).as_posix() for path in found if not path.name.startswith(".")}
    if (root / ".git").exists():
        tracked = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True, check=True).stdout
        paths &= set(os.fsdecode(tracked).split("\0"))
    return sorted(paths)


def _publish(name: str, root: Path, paths: list[str], token: str, *, private: bool) -> None:
    hub = HfApi()
    if token:
        _check_access(hub, token)
    hub.create_repo(
        name, repo_type="space", space_sdk="gradio", space_hardware=ZEROGPU, private=private, exist_ok=True
    )
    _put_on_zerogpu(hub, name)
    if token:
        hub.add_space_secret(name, "HF_TOKEN", token)
    hub.create_bucket(f"{name}-shares", private=True, exist_ok=True)
    hub.set_space_volumes(name, [Volume(type="bucket", source=f"{name}-shares", mount_path="/data")])
    ours = (path for path in hub.list_repo_files(name, repo_type="space") if path.startswith("eraselora/"))
    changes: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationDelete(path) for path in ours if path not in paths),
        *(CommitOperationAdd(path, root / path) for path in paths),
    ]
    hub.create_commit(name, changes, commit_message="Deploy EraseLoRA", repo_type="space")


def _check_access(hub: HfApi, token: str) -> None:
    try:
        hub.auth_check(SD35_MEDIUM, token=token)
    except HfHubHTTPError as error:
        if error.response.status_code not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise
        raise EraseError(
            f"The token in {TOKEN_VARIABLE} cannot read {SD35_MEDIUM}, so nothing was sent; accept the "
            f"licence at https://huggingface.co/{SD35_MEDIUM}, and let the token read gated repositories."
        ) from error


def _put_on_zerogpu(hub: HfApi, name: str) -> None:
    """A Space that exists already keeps its hardware, whatever `create_repo` was given."""
    refusal = ""
    if hub.get_space_runtime(name).requested_hardware != ZEROGPU:
        try:
            hub.request_space_hardware(name, ZEROGPU)
        except HfHubHTTPError as error:
            refusal = f" ({error.server_message or first_line(error)})"
    if (hardware := hub.get_space_runtime(name).requested_hardware) != ZEROGPU:
        raise EraseError(
            f"{name} stays on {hardware}{refusal}, so no file was sent; "
            f"choose ZeroGPU at https://huggingface.co/spaces/{name}/settings."
        )
