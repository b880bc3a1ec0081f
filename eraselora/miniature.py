"""python -m eraselora.miniature FOLDER: train the miniature again."""

import argparse
from pathlib import Path

parser = argparse.ArgumentParser(prog="python -m eraselora.miniature", description="Train the miniature.")
parser.add_argument("folder", type=Path, help="where the pipeline is saved")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--length", type=float, default=1.0, help="share of the full training to run")
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)  # fail now, not after an hour

from eraselora.research.miniature.train import train  # noqa: E402

train(arguments.folder, seed=arguments.seed, length=arguments.length)
