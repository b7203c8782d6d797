"""`jamwatch bench`. Each benchmark prints a Markdown table, keeps its runs and plots in --out, and resumes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jamwatch.cli.options import Overrides, RunPath, overrides

if TYPE_CHECKING:
    from scenarios.benchmarks.bench import Bench

app = typer.Typer(help="Measure the methods. Runs are kept, so a stopped benchmark goes on.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="Where runs, tables and plots go.")]
Seeds = Annotated[list[int], typer.Option("--seed", min=0, help="Repeat for more.")]
Seed = Annotated[int, typer.Option(min=0)]
Hours = Annotated[int, typer.Option(min=1, max=240)]
Only = Annotated[list[str] | None, typer.Option(help="Only this row of the table. Repeat for more.")]
OUT, SEEDS = Path("runs/bench"), [1, 2, 3, 4, 5]


@app.command()
def quality(out: Out = OUT, seeds: Seeds = SEEDS, only: Only = None, settings: Overrides = None) -> None:
    """The default beside the paper's method, FixMatch and simple baselines."""
    from scenarios.benchmarks.learning.quality import QUALITY, compare

    print(compare(_bench(out, settings), "quality", QUALITY, seeds, only or ()))


@app.command()
def worlds(
    out: Out = OUT,
    seeds: Seeds = SEEDS,
    world: Annotated[list[str] | None, typer.Option(help="Only this world. Repeat for more.")] = None,
    only: Only = None,
    settings: Overrides = None,
) -> None:
    """What injection, the vote and federation are worth, in five simulated worlds."""
    from scenarios.benchmarks.learning.worlds import side_by_side

    print(side_by_side(_bench(out, settings), seeds, world or (), only or ()))


@app.command()
def ablation(out: Out = OUT, seeds: Seeds = SEEDS, only: Only = None, settings: Overrides = None) -> None:
    """The default with each of its parts taken out."""
    from scenarios.benchmarks.learning.quality import ABLATION, compare

    print(compare(_bench(out, settings), "ablation", ABLATION, seeds, only or ()))


@app.command()
def robustness(out: Out = OUT, seeds: Seeds = SEEDS, settings: Overrides = None) -> None:
    """The default with twenty rounds, with a wrong label, and with one jammer in 800 snapshots."""
    from scenarios.benchmarks.learning.robustness import robustness

    print(robustness(_bench(out, settings), seeds))


@app.command()
def paper(
    out: Out = Path("runs/bench-paper"),
    source: Annotated[list[Path] | None, typer.Option(help="A folder to pre-train on. Repeat for more.")] = None,
    target: Annotated[Path | None, typer.Option(help="A labelled station folder to adapt to.")] = None,
    repetitions: Annotated[int, typer.Option(min=1, help="The first trains on the labels alone.")] = 7,
    seed: Seed = 1,
    settings: Overrides = None,
) -> None:
    """The paper's Figures 4 to 7, on simulated stations or your own."""
    from scenarios.benchmarks.learning.paper import Sweep

    sources = {f"{number}. {path.resolve().name}": path for number, path in enumerate(source or [], 1)}
    print(Sweep(_bench(out, settings), seed, repetitions, sources, target).run())


@app.command()
def spread(
    out: Out = OUT,
    seeds: Seeds = SEEDS[:3],
    only: Only = None,
    compare: Annotated[bool, typer.Option("--compare", help="Also run plain FedAvg and no federation.")] = False,
    settings: Overrides = None,
) -> None:
    """New types of jammer: noticed before anyone labels them, and named everywhere after one station has."""
    from scenarios.benchmarks.learning.spread import spreading

    print(spreading(_bench(out, settings), seeds, only or (), compare))


@app.command()
def unknown(out: Out = OUT, seeds: Seeds = SEEDS, settings: Overrides = None) -> None:
    """How often a type of jammer that nobody has labelled is answered `unknown`."""
    from scenarios.benchmarks.learning.unknown import noticing

    print(noticing(_bench(out, settings), seeds))


@app.command()
def coverage(run: RunPath, out: Out = OUT, seed: Seed = 1, only: Only = None) -> None:
    """Which jammers a run's model finds and names, by kind, parameter, JNR and receiver."""
    from scenarios.benchmarks.coverage import coverage

    print(coverage(_bench(out, None), run, seed, only or ()))


@app.command()
def speed(out: Out = OUT, seed: Seed = 1, only: Only = None, settings: Overrides = None) -> None:
    """Learning and answering, each beside its baseline. Let nothing else run meanwhile."""
    from scenarios.benchmarks.speed.parts import speed

    print(speed(_bench(out, settings), seed, only or ()))


@app.command()
def sweep(out: Out = OUT, settings: Overrides = None) -> None:
    """Three seeds by two settings as one sweep, and as six runs. Let nothing else run meanwhile."""
    from scenarios.benchmarks.sweeping import sweeping

    print(sweeping(_bench(out, settings), settings or []))


@app.command()
def day(out: Out = OUT, seed: Seed = 1, hours: Hours = 24, settings: Overrides = None) -> None:
    """A monitor's events over a simulated day."""
    from scenarios.benchmarks.day import day

    print(day(_bench(out, settings), seed, hours))


@app.command()
def month(
    out: Out = OUT,
    seed: Seed = 1,
    every_days: Annotated[int, typer.Option(min=1, max=14, help="Days between two rounds.")] = 3,
    settings: Overrides = None,
) -> None:
    """Four masts with nothing but a stream, left to themselves for 30 simulated days. It starts afresh."""
    from scenarios.benchmarks.month.run import month

    print(month(_bench(out, settings), seed, every_days))


@app.command()
def faults(out: Out = OUT, seed: Seed = 1, only: Only = None, settings: Overrides = None) -> None:
    """One of four stations dies, hangs, restarts or sends nonsense."""
    from scenarios.benchmarks.federation.faults import faults

    print(faults(_bench(out, settings), seed, only or ()))


@app.command()
def strategies(out: Out = OUT, seeds: Seeds = SEEDS, only: Only = None, settings: Overrides = None) -> None:
    """Flower's strategies beside the default, with a poisoning station, and what differential privacy costs."""
    from scenarios.benchmarks.federation.strategies import side_by_side

    print(side_by_side(_bench(out, settings), seeds, only or ()))


@app.command()
def gate(out: Out = OUT, seeds: Seeds = SEEDS[:3], only: Only = None, settings: Overrides = None) -> None:
    """What one station's wrong labels cost the others, with and without the gate, and how many sound rounds pass."""
    from scenarios.benchmarks.federation.gate import gate

    print(gate(_bench(out, settings), seeds, only or ()))


@app.command()
def traffic(out: Out = OUT, seeds: Seeds = SEEDS, settings: Overrides = None) -> None:
    """Bytes and errors, with and without compression."""
    from scenarios.benchmarks.federation.traffic import traffic

    print(traffic(_bench(out, settings), seeds))


@app.command()
def scale(out: Out = OUT, settings: Overrides = None) -> None:
    """Memory and time of a round, by the number of stations."""
    from scenarios.benchmarks.federation.scale import scale

    print(scale(_bench(out, settings)))


@app.command()
def network(out: Out = OUT, seeds: Seeds = SEEDS, only: Only = None) -> None:
    """Journeys and devices in a simulated week (`links`), and the page on a million events (`page`)."""
    from scenarios.benchmarks.federation.network import network

    print(network(_bench(out, None), seeds, only or ()))


@app.command()
def real(
    recordings: Annotated[Path, typer.Argument(envvar="JAMWATCH_RECORDINGS", help="Holds jammer/, sky/, waterfalls/.")],
    run: Annotated[Path | None, typer.Option(help="Try this run's model on the IQ files, instead.")] = None,
    out: Out = Path("runs/bench-real"),
    seeds: Seeds = SEEDS,
    settings: Overrides = None,
) -> None:
    """Federate three stations of real spectrograms, or try a model on real IQ."""
    from scenarios.benchmarks.real import real_iq, waterfalls

    bench = _bench(out, settings)
    print(real_iq(bench, recordings, run) if run else waterfalls(bench, recordings / "waterfalls", seeds))


def _bench(out: Path, settings: list[str] | None) -> Bench:
    from scenarios.benchmarks.bench import Bench
    from scenarios.sweep.pool import Pool

    return Bench(out.resolve(), overrides(settings), Pool())
