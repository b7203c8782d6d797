"""`jamwatch service unit`: a systemd unit for any service of a deployment."""

from collections.abc import Sequence
from pathlib import Path

from common.errors import InputError

UNIT = """\
[Unit]
Description=jamwatch {service}
After=network.target
StartLimitIntervalSec=0

[Service]
User={user}
WorkingDirectory={folder}
ExecStart={command}
Restart={restart}
RestartSec=10
KillMode=mixed
SuccessExitStatus=143
NoNewPrivileges=true

[Install]
WantedBy=multi-user.target
"""


def unit(program: Path, arguments: Sequence[str], folder: Path, user: str) -> str:
    """It runs `program service ARGUMENTS` in `folder`. A mast must not wait for its link, so nothing does."""
    words = [str(program), "service", *arguments]
    if not all(word.isprintable() for word in (*words, str(folder))):
        raise InputError("a unit cannot hold a line break or a control character: rename the folder")
    command = " ".join(map(_quoted, words))
    restart = "on-failure" if arguments[0] == "run" else "always"  # A run without a schedule comes to an end.
    place = str(folder).replace("%", "%%")
    return UNIT.format(service=arguments[0], user=user, folder=place, command=command, restart=restart)


def _quoted(word: str) -> str:
    for special, plain in {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}.items():
        word = word.replace(special, plain)
    return word if word and not set(word) & set(" ';\\") else f'"{word}"'
