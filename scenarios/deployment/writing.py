"""`jamwatch deploy`: a folder for the server and one for each station. Doing it again adds, and replaces no key."""

from pathlib import Path
from shlex import quote

from rich.console import Console

from common.errors import InputError
from common.files import write_text
from common.settings.scenario import Scenario, StationSpec
from common.settings.strict import read_toml
from scenarios.address import Address
from scenarios.deployment.folders import Deployment, DeploymentSettings
from scenarios.deployment.keys import certify, new_station_key
from scenarios.runner.folder import save_scenario, with_sizes, without_folders
from scenarios.simulator.writer import simulate_station

STATION_INSTRUCTIONS = """\
This folder lets station {name} join the server at {address}. station.key is its secret.

1. Install jamwatch on the station's machine, and move this folder there.
2. In deployment.toml, set `data` to the station's folder of recordings.
   With `send_events = true`, the events and health that a monitor keeps there go to the server, and so does the
   `position_deg` of its station.toml. No samples do. With false, the server hears only of training.
3. If it is a mast, add its receiver at the end of deployment.toml:

       [monitor]
       receiver = "rtl_sdr -f 1575.42e6 -s 2.048e6 -"
       options = ["--format", "cu8", "--sample-rate", "2.048e6", "--center", "1575.42e6"]

4. Have systemd keep it running, from this folder. Where nothing is to be monitored, write `station` for `mast`.

       jamwatch service unit mast . | sudo tee /etc/systemd/system/jamwatch.service
       sudo systemctl enable --now jamwatch

The newest model is kept in state/. To use it:

       jamwatch classify state RECORDING --station {quoted}
"""


def write_deployment(scenario: Scenario, deployment: Deployment, address: Address, console: Console) -> None:
    out, server = deployment.path, deployment.server
    if out.is_file() or (out.exists() and any(out.iterdir()) and not server.path.is_dir()):
        raise InputError(f"{out} exists already and is no deployment: choose another --out")
    if station := next((station for station in scenario.stations if station.dataset), None):
        raise InputError(f"station {station.name} has a `dataset`, but a deployed station reads only a station folder")
    scenario = with_sizes(scenario)
    certify(server, address)
    for station in scenario.stations:
        _write_station(station, deployment, address, scenario.seed, console)
    save_scenario(without_folders(scenario), server.scenario)
    server.save(DeploymentSettings(address=str(address)))


def commands(scenario: Scenario, deployment: Deployment) -> str:
    server, run = quote(str(deployment.server.path)), quote(str(deployment.run))
    folders = [folder for s in scenario.stations if (folder := deployment.station(s.name).path).exists()]
    lines = [
        f"# On this machine, with port {deployment.server.address.port} open to the stations:",
        f"jamwatch service server {server}",
        "# On each station's machine, once its folder has been moved there (see its README.txt):",
        *(f"jamwatch service station {quote(str(folder))}" for folder in folders),
        "# On this machine again:",
        f"jamwatch service run {server} --out {run}",
    ]
    return "\n".join(lines)


def _write_station(station: StationSpec, deployment: Deployment, address: Address, seed: int, console: Console) -> None:
    node, server = deployment.station(station.name), deployment.server
    if not (public := server.admitted / f"{station.name}.pub").exists():
        new_station_key(node.key, public)
    if not node.key.exists():  # Its folder has gone to its machine.
        return
    data = station.data or Path("data", station.name)
    if not station.data and station.simulated and not (node.path / data).exists():
        console.out(f"Simulating station {station.name}", highlight=False)
        simulate_station(node.path / data, station.kind, station.simulated, seed)
    write_text(node.authority, server.authority.read_text())
    text = STATION_INSTRUCTIONS.format(name=station.name, quoted=quote(station.name), address=address)
    write_text(node.instructions, text)
    monitor = node.settings().monitor if node.settings_file.exists() else None
    sends = _sends_events(station.name, deployment)
    node.save(
        DeploymentSettings(address=str(address), station=station.name, data=data, send_events=sends, monitor=monitor)
    )


def _sends_events(name: str, deployment: Deployment) -> bool:
    """A new station does. For any other it is its owner's choice, which is not known once its folder has gone."""
    node, scenario = deployment.station(name), deployment.server.scenario
    if node.settings_file.exists():
        return bool(node.settings().send_events)
    return not (scenario.exists() and any(each["name"] == name for each in read_toml(scenario)["stations"]))
