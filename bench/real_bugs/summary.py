"""The tables that end a run."""

from collections import Counter
from collections.abc import Callable, Sequence

from bench.real_bugs.results import Row
from bench.real_bugs.scoring import Labels, verdict

Columns = dict[str, object]


def _outcomes(rows: Sequence[Row], labels: Labels) -> Columns:
    verdicts = Counter(verdict(row, labels) for row in rows)
    ranks = [row["rank"] for row in rows if row["rank"]]
    return {
        "Tasks": len(rows),
        "Passing": len(rows) - verdicts["failing"],
        "Right": verdicts["right"],
        "Identical": sum(row["passing"] and row["identical"] for row in rows),
        "Wrong": verdicts["wrong"],
        "Unlabelled": verdicts["unlabelled"],
        "Claimed, not passing": sum(row["claimed"] and not row["passing"] for row in rows),
        "Location in first 3": sum(rank <= 3 for rank in ranks) if ranks else "-",
    }


def _costs(rows: Sequence[Row]) -> Columns:
    def total(part: str, name: str) -> int:
        return round(sum(row[part][name] for row in rows))

    return {
        "Seconds": round(sum(row["seconds"] for row in rows)),
        **{name.title(): total("time", name) for name in ("loading", "model", "commands", "other")},
        "Over the limit": sum(row["seconds"] > 1.1 * row["limit"] for row in rows),
        "Requests": sum(row["requests"] for row in rows),
        "Tokens read": total("tokens", "read"),
        "Cached": total("tokens", "cached"),
        "Written": total("tokens", "written"),
        "Peak MB": max(row["peak_mb"] for row in rows),
    }


def _table(rows: Sequence[Row], columns: Callable[[Sequence[Row]], Columns]) -> str:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["mode"], row["arm"]), []).append(row)
    body = [{"Mode": mode, "Arm": arm, **columns(own)} for (mode, arm), own in groups.items()]
    lines = [body[0], ["---"] * len(body[0]), *(line.values() for line in body)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary(rows: Sequence[Row], labels: Labels) -> str:
    if not rows:
        return "No task has been finished by every arm."
    conditions = (
        f"{name}: {', '.join(dict.fromkeys(str(row[name]) for row in rows))}"
        for name in ("model", "limit", "commit", "cpu")
    )
    note = "Right is identical to upstream's patch, or model-labelled as doing the same."
    tables = _table(rows, lambda own: _outcomes(own, labels)), _table(rows, _costs)
    return "\n\n".join(["; ".join(conditions), *tables, note])
