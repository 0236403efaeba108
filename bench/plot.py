"""How many tasks each arm has solved, against the time that a task is given."""

from collections.abc import Mapping, Sequence
from pathlib import Path


def plot(seconds: Mapping[str, Sequence[float]], limit: float, label: str, file: Path) -> None:
    """`seconds` has, for each arm, how long each of its solved tasks took."""
    from matplotlib.figure import Figure  # only the `bench` extra has it

    axes = Figure(figsize=(6, 3.2), layout="constrained").subplots()
    end = max([limit, *(each for own in seconds.values() for each in own)])
    for arm, own in seconds.items():
        axes.step([0, *sorted(own), end], [*range(len(own) + 1), len(own)], where="post", label=arm)
    axes.set(xlabel="seconds for a task", ylabel=label)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    axes.figure.savefig(file, dpi=120, metadata={"Software": None})
