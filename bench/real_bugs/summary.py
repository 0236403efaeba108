"""The tables that end a run."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from bench.real_bugs.results import Row
from bench.real_bugs.scoring import Labels, verdict

Columns = dict[str, object]


def _outcomes(rows: Sequence[Row], labels: Labels) -> Columns:
    verdicts = Counter(verdict(row, labels) for row in rows)
    wrong = [row for row in rows if verdict(row, labels) == "wrong"]
    ranks = [row["rank"] for row in rows if row["rank"]]
    return {
        "Tasks": len(rows),
        "Passing": len(rows) - verdicts["failing"],
        "Right": verdicts["right"],
        "Identical": sum(row["passing"] and row["identical"] for row in rows),
        "Wrong": verdicts["wrong"],
        "Unlabelled": verdicts["unlabelled"],
        "Claimed, not passing": sum(row["claimed"] and not row["passing"] for row in rows),
        "Wrong, with no doubt shown": sum(r["claimed"] and not r.get("doubted") for r in wrong),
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


def _groups(rows: Sequence[Row]) -> dict[tuple[str, str], list[Row]]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["mode"], row["arm"]), []).append(row)
    return groups


def _table(rows: Sequence[Row], columns: Callable[[Sequence[Row]], Columns]) -> str:
    groups = _groups(rows)
    body = [{"Mode": mode, "Arm": arm, **columns(own)} for (mode, arm), own in groups.items()]
    lines = [body[0], ["---"] * len(body[0]), *(line.values() for line in body)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _strategies(rows: Sequence[Row], labels: Labels) -> Columns:
    found = [row for row in rows if row["passing"] and row.get("strategy")]
    right = Counter(row["strategy"] for row in found if verdict(row, labels) == "right")
    passing = Counter(row["strategy"] for row in found).most_common()
    return {"Right of passing": ", ".join(f"{k} {right[k]} of {n}" for k, n in passing) or "-"}


def seconds_to_right_fixes(rows: Sequence[Row], labels: Labels) -> dict[str, list[float]]:
    return {
        f"{arm}, {mode}": [row["seconds"] for row in own if verdict(row, labels) == "right"]
        for (mode, arm), own in _groups(rows).items()
    }


def summary(rows: Sequence[Row], labels: Labels) -> str:
    if not rows:
        return "No task has been finished by every arm."
    conditions = (
        f"{name}: {', '.join(dict.fromkeys(str(row[name]) for row in rows))}"
        for name in ("model", "limit", "commit", "cpu")
    )
    note = "Right is identical to upstream's patch, or model-labelled as doing the same."
    parts = partial(_outcomes, labels=labels), _costs, partial(_strategies, labels=labels)
    tables = (_table(rows, columns) for columns in parts)
    return "\n\n".join(["; ".join(conditions), *tables, note])
