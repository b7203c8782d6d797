"""A station's health for Prometheus. A scrape reads the store, and asks nothing of the monitor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily as Total
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from common.errors import InputError
from station.monitor.database import open_database
from station.monitor.health import ReceiverState

LOOPBACK = "127.0.0.1"
_BY_RECEIVER = {
    "heard_utc_s": (Gauge, "last_heard_timestamp_seconds", "When the receiver's last snapshot came"),
    "answered": (Total, "snapshots_answered", "Snapshots that the model has answered"),
    "skipped": (Total, "snapshots_skipped", "Snapshots that were bad, or for which there was no time"),
    "level_db": (Gauge, "level_dbfs", "The receiver's latest level"),
}


@dataclass(frozen=True)
class StationCollector(Collector):
    folder: Path

    def collect(self) -> Iterator[Metric]:
        with open_database(self.folder) as database:
            health = database.health()
            counts = database.db.execute("SELECT ongoing, label, count(*) FROM events GROUP BY 1, 2").fetchall()
        for attribute, (family, name, text) in _BY_RECEIVER.items():
            metric = family(f"jamwatch_{name}", text, labels=["receiver"])
            for key, receiver in health.receivers.items():
                if (value := getattr(receiver, attribute)) is not None:
                    metric.add_metric([key], value)
            yield metric
        states = Gauge("jamwatch_receiver_state", "1 for the state that it is in", labels=["receiver", "state"])
        for key, receiver in health.receivers.items():
            for state in get_args(ReceiverState):
                states.add_metric([key, state], state == receiver.state)
        ended = Total("jamwatch_events", "Events that have ended", labels=["label"])
        ongoing = Gauge("jamwatch_events_ongoing", "Events that have not ended", sum(n for on, _, n in counts if on))
        for label, count in ((label, count) for on, label, count in counts if not on):
            ended.add_metric([label], count)
        model = Gauge("jamwatch_model_info", "The model in use", labels=["station", "model"])
        model.add_metric([health.station or "", health.model or ""], 1)
        updated = Gauge("jamwatch_updated_timestamp_seconds", "When all this was last saved", health.updated_utc_s)
        yield from (states, ended, ongoing, model, updated)


@contextmanager
def serving_metrics(folder: Path, port: int) -> Iterator[None]:
    (registry := CollectorRegistry()).register(StationCollector(folder))
    try:
        server, _ = start_http_server(port, LOOPBACK, registry)
    except OSError as error:
        raise InputError(f"--metrics {port}: {error.strerror}: choose another port") from None
    with server:
        try:
            yield
        finally:
            server.shutdown()
