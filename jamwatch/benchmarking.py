"""`jamwatch bench`. Each benchmark prints a Markdown table, keeps its runs and plots in --out, and resumes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jamwatch.options import Overrides, overrides

if TYPE_CHECKING:
    from scenarios.benchmarks.bench import Bench

app = typer.Typer(help="Measure the methods. Runs are kept, so a stopped benchmark goes on.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="Where runs, tables and plots go.")]
Seeds = Annotated[list[int] | None, typer.Option("--seed", min=0, help="Repeat for more. [default: 1 to 5]")]
Only = Annotated[list[str] | None, typer.Option(help="Only this row of the table. Repeat for more.")]
SEEDS = [1, 2, 3, 4, 5]


@app.command()
def quality(out: Out = Path("runs/bench"), seeds: Seeds = None, only: Only = None, settings: Overrides = None) -> None:
    """The default beside the paper's method, FixMatch and simple baselines."""
    from scenarios.benchmarks.quality import QUALITY, compare

    print(compare(_bench(out, settings), "quality", QUALITY, seeds or SEEDS, only or ()))


@app.command()
def ablation(out: Out = Path("runs/bench"), seeds: Seeds = None, only: Only = None, settings: Overrides = None) -> None:
    """The default with each of its parts taken out."""
    from scenarios.benchmarks.quality import ABLATION, compare

    print(compare(_bench(out, settings), "ablation", ABLATION, seeds or SEEDS, only or ()))


@app.command()
def robustness(out: Out = Path("runs/bench"), seeds: Seeds = None, settings: Overrides = None) -> None:
    """The default with twenty rounds, with a wrong label, and with one jammer in 800 snapshots."""
    from scenarios.benchmarks.robustness import robustness

    print(robustness(_bench(out, settings), seeds or SEEDS))


@app.command()
def paper(
    out: Out = Path("runs/bench-paper"),
    source: Annotated[
        list[Path] | None, typer.Option(help="A station folder to pre-train on. Repeat for more.")
    ] = None,
    target: Annotated[Path | None, typer.Option(help="A labelled station folder to adapt to.")] = None,
    repetitions: Annotated[int, typer.Option(min=1, help="The first trains on the labels alone.")] = 7,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    settings: Overrides = None,
) -> None:
    """The paper's Figures 4 to 7, on simulated stations or your own."""
    from scenarios.benchmarks.paper import Sweep

    sources = {f"{number}. {path.resolve().name}": path for number, path in enumerate(source or [], 1)}
    print(Sweep(_bench(out, settings), seed, repetitions, sources, target).run())


@app.command()
def real(
    recordings: Annotated[Path, typer.Argument(envvar="JAMWATCH_RECORDINGS", help="Holds jammer/, sky/, waterfalls/.")],
    run: Annotated[Path | None, typer.Option(help="Try this run's model on the IQ files, instead.")] = None,
    out: Out = Path("runs/bench-real"),
    seeds: Seeds = None,
    settings: Overrides = None,
) -> None:
    """Federate three stations of real spectrograms, or try a model on real IQ."""
    from scenarios.benchmarks.real import real_iq, waterfalls

    bench = _bench(out, settings)
    print(real_iq(bench, recordings, run) if run else waterfalls(bench, recordings / "waterfalls", seeds or SEEDS))


def _bench(out: Path, settings: list[str] | None) -> Bench:
    from scenarios.benchmarks.bench import Bench

    return Bench(out.resolve(), overrides(settings))
