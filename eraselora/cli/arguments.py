"""The command line's arguments."""

import argparse
import re
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from eraselora.fill.engines import ENGINES
from eraselora.values.errors import EraseError
from eraselora.values.settings import DINOV2, PROFILES, SETTINGS, roles


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise EraseError(f"{message}; see {self.prog} --help.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="eraselora", description="Erase an object from a photo.")
    parser.add_argument("--version", action="version", version=f"eraselora {version('eraselora')}")
    commands = parser.add_subparsers(dest="command", required=True)

    command = partial(_command, commands)

    app = command("app", "Start the web app, on this machine's loopback address.")
    app.add_argument("--host", help="listen on another address, such as 0.0.0.0")
    app.add_argument("--share", action="store_true", help="also make a public link, through Gradio's tunnel")
    _add_recipe(app)

    erase = command("erase", "Erase what a mask marks, or what --remove, --point and --box select.")
    erase.add_argument(
        "inputs",
        nargs="*",
        type=Path,
        metavar="PHOTO... [MASK]",
        help="photos, folders of them, patterns, or - for standard input. Unless an option selects what to "
        "erase, the last is the mask: white where to erase, or a folder of masks, matched by stem",
    )
    erase.add_argument(
        "-o",
        "--output",
        required=True,
        help="a file, whose extension chooses the format; a folder; or - for standard output",
    )
    erase.add_argument("--save-mask", type=Path, metavar="FILE", help="keep what was selected, as a PNG")
    erase.add_argument(
        "--no-review", dest="review", action="store_false", help="write no before-and-after page in a folder"
    )
    erase.add_argument("--scene", type=Path, help="a scene from `eraselora analyse`, edited or not")
    erase.add_argument(
        "--background", action="extend", nargs="+", metavar="TAG", help="your own background tags"
    )
    erase.add_argument("--save-adapter", type=Path, metavar="FILE", help="keep the LoRA, as safetensors")
    erase.add_argument("--adapter", type=Path, metavar="FILE", help="use a saved LoRA and skip the training")
    erase.add_argument("--seed", type=int, help="default: the scene's, or 0")
    erase.add_argument("--evidence", type=Path, metavar="ZIP", help="keep all that repeats this run")
    erase.add_argument("--json", action="store_true", help="print one line of JSON for each photo")
    _add_recipe(erase)

    analyse = command("analyse", "Name the target, the other objects and the background; save the scene.")
    analyse.add_argument("image", type=Path, help="the photo")
    analyse.add_argument("mask", nargs="?", type=Path, help="white where the photo is to be erased")
    analyse.add_argument("-o", "--output", required=True, type=Path, help="the scene, a JSON file")

    detect = command("detect", "List the objects in a photo, each with its name, box and area.")
    detect.add_argument("image", type=Path, help="the photo, or - for standard input")
    detect.add_argument("--json", action="store_true", help="print them as one JSON list")

    video = command("video", "Erase an object from a clip.")
    video.add_argument("clip", type=Path, help="a video or an animation")
    video.add_argument(
        "mask", nargs="?", type=Path, help="the first frame's mask, or a folder with one for each frame"
    )
    video.add_argument("-o", "--output", required=True, type=Path, help=".mp4, .mov, .mkv, .webm or .gif")
    video.add_argument("--seed", type=int, default=0)
    _add_recipe(video)

    for takes_a_mask in (erase, analyse, video):
        _add_repeatable(
            takes_a_mask,
            "--remove",
            "NAME",
            "in place of a mask: every such object, or bystanders, wires or dust",
        )
        takes_a_mask.add_argument(
            "--invert-mask", action="store_true", help="black marks what is to be erased"
        )
    for takes_a_photo in (erase, analyse):
        for flag, name, form, meaning in (
            ("--point", "points", "X,Y", "the object there, in pixels from the upright photo's top left"),
            ("--keep", "keep", "X,Y", "spare the object there, such as one of the bystanders"),
            ("--box", "boxes", "L,T,R,B", "the detected object that fits this box, or else all of the box"),
        ):
            _add_repeatable(takes_a_photo, flag, form, meaning, dest=name, type=partial(_pixels, form))
        takes_a_photo.add_argument(
            "--no-gps", dest="gps", action="store_false", help="drop where the photo was taken"
        )

    _add_evaluation(command("evaluate", "Run methods on a data set, and write a report that compares them."))

    sweep = command("sweep", "Find the best learning rate, steps, guidance and start for a diffusion model.")
    sweep.add_argument(
        "cases",
        nargs="?",
        type=Path,
        help='a photo, a folder of photos or of cases, or "miniature"; default: the examples',
    )
    sweep.add_argument(
        "-o", "--output", type=Path, default=Path("sweep"), help="the report's folder; default: sweep"
    )
    sweep.add_argument("--limit", type=int, metavar="N", help="a seeded sample of this many holes")
    sweep.add_argument("--seed", type=int, default=0)
    _add_recipe(sweep, without="method")

    critic = command("train-critic", "Train the critic that ranks and rates fills, on any folder of photos.")
    critic.add_argument("photos", type=Path, help="the folder; it needs no masks or labels")
    critic.add_argument("-o", "--output", required=True, type=Path, help="a .safetensors file, for --critic")
    critic.add_argument("--holes", type=int, default=540, metavar="N", help="to cut and fill; default: 540")
    critic.add_argument("--seed", type=int, default=0)
    critic.set_defaults(command="train_critic")

    showcase = command("showcase", "Make the results that the app opens with, from its examples.")
    showcase.add_argument(
        "-o", "--output", required=True, type=Path, help="a folder; the app's is assets/showcase"
    )

    command("doctor", "Say what this machine can run and what is missing. With a GPU, erase an example.")

    deploy = commands.add_parser("deploy", help="Put this checkout on a Hugging Face Space with ZeroGPU.")
    deploy.add_argument("name", help="the Space, as OWNER/NAME")
    deploy.add_argument("--dry-run", action="store_true", help="list the steps and the files; send nothing")
    deploy.add_argument("--private", action="store_true", help="make a new Space private")

    _add_benchmarks(commands.add_parser("bench", help="Measure the method's effect, or its speed."))
    return parser


def _command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    added = commands.add_parser(name, help=summary, description=summary)
    _add_models(added)
    return added


def _add_repeatable(
    parser: argparse.ArgumentParser, flag: str, form: str, meaning: str, **options: Any
) -> None:
    parser.add_argument(
        flag, action="append", default=[], metavar=form, help=f"{meaning}; repeatable", **options
    )


def _pixels(form: str, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*,\s*".join([r"-?\d{1,9}"] * len(form.split(","))), text.strip(" ()[]")):
        raise argparse.ArgumentTypeError(f"{text!r} is not {form} in whole pixels")
    return tuple(map(int, text.strip(" ()[]").split(",")))


def _add_benchmarks(parser: argparse.ArgumentParser) -> None:
    benchmarks = parser.add_subparsers(required=True, metavar="miniature|speed")
    toy = _command(benchmarks, "miniature", "Repeat the paper's ablations on the miniature.")
    toy.add_argument("--all", action="store_true", help="every run, not just none, full and no_exclusion")
    toy.add_argument("--runs", nargs="+", metavar="RUN", help="these runs alone")
    toy.add_argument("--scenes", type=int, default=48, metavar="N")
    toy.add_argument("-o", "--output", type=Path, default=Path("miniature.png"), help="the contact sheet")

    speed = _command(benchmarks, "speed", "Time this program beside a straightforward baseline.")
    speed.add_argument("--blocks", type=int, metavar="N", help="of SD3.5's 24; default: all on a GPU, else 4")
    speed.add_argument("--cases", type=Path, help="photos to time, as for evaluate; default: the examples")

    for name, benchmark in benchmarks.choices.items():
        benchmark.add_argument("--json", action="store_true", help="print the figures as JSON")
        benchmark.set_defaults(command=f"bench_{name}")
        _add_recipe(benchmark)


def _add_evaluation(parser: argparse.ArgumentParser) -> None:
    def several(flag: str, metavar: str, meaning: str, **options: Any) -> None:
        parser.add_argument(
            flag, action="extend", nargs="+", default=[], metavar=metavar, help=meaning, **options
        )

    parser.add_argument("cases", type=Path, help='a folder of cases, an annotation file, or "miniature"')
    parser.add_argument("-o", "--output", required=True, type=Path, help="the report's folder")
    several("--method", "NAME", f"input, {', '.join(ENGINES)}", dest="methods")
    several("--outputs", "FOLDER", "another tool's results, as NAME.png", type=Path)
    several("--preset", "NAME", "one of the paper's tables: table2 to table11, or figure18")
    parser.add_argument("--claims", action="store_true", help="run every method that the paper's claims need")
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="the pictures of an annotation file")
    parser.add_argument("--limit", type=int, metavar="N", help="a seeded sample of this many cases")
    parser.add_argument("--features", metavar="MODEL", help=f"default: {DINOV2}, or DINOv3 with a preset")
    parser.add_argument("--judge", metavar="MODEL", help="the model that gives GPT-Success and GPT-Score")
    parser.add_argument("--judge-server", metavar="URL", help="its OpenAI-compatible server")
    parser.add_argument("--seed", type=int, default=0)
    _add_recipe(parser, without="method")


def _add_models(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "models", "A profile sets all of these. A MODEL is a hub id or a folder."
    )
    group.add_argument("--profile", choices=PROFILES, help="default: gpu where there is CUDA, else cpu")
    for role, meaning in roles().items():
        group.add_argument("--" + role.replace("_", "-"), metavar="MODEL", help=meaning)
    group.add_argument("--server", metavar="URL", help="an OpenAI-compatible server that runs the reasoner")
    group.add_argument("--questions", choices=("auto", "json", "nouns"), help="how the reasoner is asked")
    group.add_argument(
        "--marine", action=argparse.BooleanOptionalAction, help="guide the reasoner by what DETR sees"
    )
    group.add_argument("--t5", action=argparse.BooleanOptionalAction, help="load SD3's T5 text encoder")
    group.add_argument("--device", help="cpu, mps, cuda or cuda:N")
    group.add_argument("--memory", type=float, metavar="GB", help="plan the gpu profile for this much")
    group.add_argument("--offload", choices=("none", "reasoner", "both"), help="what waits off the card")


def _add_recipe(parser: argparse.ArgumentParser, without: str = "") -> None:
    group = parser.add_argument_group("recipe", "A profile sets all of these.")
    for name, setting in SETTINGS.items():
        flag = "--" + name.replace("_", "-")
        if name == without:
            continue
        if setting.kind is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=setting.meaning)
        elif name == "method":
            group.add_argument(flag, metavar="NAME", help=f"one of {', '.join(ENGINES)}")
        else:
            group.add_argument(flag, type=setting.kind, metavar="N", help=setting.meaning)
