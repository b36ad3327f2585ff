"""Disks that are small enough to fill."""

import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def small_disk(folder, size, mode=700):
    """Mount one of this size, such as "64k", on the folder."""
    Path(folder).mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode={mode}", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with tempfile.TemporaryFile(dir=disk, buffering=0) as ballast:
        for size in 1 << 20, 1:
            with suppress(OSError):
                while True:
                    ballast.write(bytes(size))
        yield
