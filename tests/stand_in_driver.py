"""The app with its real models as on ZeroGPU, and a CUDA driver that only notes who calls it."""

from eraselora.ui.page import serve  # isort: skip  (first, as in the app: it imports `spaces`)

import subprocess

import cv2
import numpy as np
import torch

from eraselora.models.critic import Critic
from eraselora.ui.running.runner import Runner
from eraselora.values.settings import PROFILES
from harness import offline
from harness.scripted_app import use_the_cpu_as_the_gpu

ENTRIES = ["cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetProcAddress_v2", "cuGetExportTable"]
SOURCE = """
#include <stdio.h>
#include <unistd.h>
static int note(void) {
    FILE *log = fopen(LOG, "a");
    fprintf(log, "%d\\n", getpid());
    fclose(log);
    return 100; /* no device */
}
""" + "".join(f"int {entry}(void) {{ return note(); }}\n" for entry in ENTRIES)


def build(folder):
    """Put libcuda.so.1 in the folder. Returns the file that gets a process id for each call."""
    (log := folder / "callers").touch()
    command = ["cc", "-shared", "-fPIC", f'-DLOG="{log}"', "-o", folder / "libcuda.so.1", "-x", "c", "-"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return log


def main():
    call_gpu = Runner._sample

    def fork_with_thread_pools_running(*arguments):
        torch.ones(512, 512).exp() @ torch.ones(512, 512)
        cv2.resize(np.zeros((2000, 2000, 3), np.uint8), (1500, 1500))
        return call_gpu(*arguments)

    Runner._sample = fork_with_thread_pools_running
    use_the_cpu_as_the_gpu()
    Critic.__init__ = None  # in this process and its workers, whose time is the visitor's quota
    # The gpu profile's two looks, each with the small models.
    small = {name: getattr(PROFILES["cpu"][0], name) for name in ("reasoner", "locator", "segmenter")}
    toy = {"backbone": offline.TOY, "device": "cpu", "window": 64, "steps": 2, "sampling_steps": 2}
    serve({"profile": "gpu", "layout": None, "inpainter": None} | small | toy)
