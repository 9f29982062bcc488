"""A script that installs one conda-forge package: installer.py SPEC PREFIX DOWNLOADS."""

import asyncio
import signal
import sys
from pathlib import Path

import rattler


async def install(spec: str, prefix: Path, downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:  # noqa: BLE001 - rattler's errors share no base class
        print(error)
        sys.exit(1)
