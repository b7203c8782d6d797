"""A deployed station keeps its last reply, so that a link that loses it costs no work."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from common.files import replacing, write_text
from common.protocol.messages import Payload, Reply


@dataclass(frozen=True)
class KeptReply:
    """The reply to the task with this `ticket`. No ticket outlives its run, so only the writing version reads it."""

    state: Path
    ticket: str

    @property
    def path(self) -> Path:
        return self.state / "last-reply.zip"

    def exists(self) -> bool:
        try:
            with ZipFile(self.path) as file:
                return file.comment == self.ticket.encode() and file.testzip() is None
        except OSError, BadZipFile:
            return False

    def load(self) -> tuple[Reply, Payload]:
        with ZipFile(self.path) as file:
            header, *payload = map(file.read, file.namelist())
        return Reply.model_validate_json(header), payload

    def save(self, reply: Reply, payload: Payload) -> None:
        with replacing(self.path) as scratch, ZipFile(scratch, "w") as file:
            file.comment = self.ticket.encode()
            file.writestr("reply.json", reply.model_dump_json())
            for member, data in enumerate(payload):
                file.writestr(f"member-{member}", data)

    def begin(self) -> int:
        """Note that work on the task begins, and say how often it has now begun."""
        path = self.state / "begun"
        tickets = [*path.read_text().split(), self.ticket] if path.exists() else [self.ticket]
        write_text(path, f"{self.ticket}\n" * (count := tickets.count(self.ticket)))
        return count
