"""Flower and Ray contact the outside by default. These settings, made before either starts, stop that."""

import os
from pathlib import Path

# jamwatch-offline.pth sets these wherever jamwatch is installed.
FLOWER = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
}
GPU_FOR_ALL = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}  # Stations see a GPU without asking Ray for a share of it.
RAY = GPU_FOR_ALL | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Listen on loopback, on Linux too.
    "RAY_worker_niceness": "0",  # At Ray's default of 15, stations starve on a busy machine.
    "RAY_ADDRESS": "local",
}


def private_home(home: Path) -> dict[str, str]:
    """Ray asks three clouds' metadata addresses where it runs, unless its home holds a cluster file."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {"HOME": str(home)}


def private_environment(home: Path) -> dict[str, str]:
    """For a child process that starts Flower and Ray, and keeps all their files in `home`."""
    return os.environ | FLOWER | RAY | private_home(home) | {"FLWR_HOME": str(home), "RAY_TMPDIR": str(home)}
