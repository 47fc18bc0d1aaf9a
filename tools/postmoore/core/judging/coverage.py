"""Which rows a target lacks that its rivals have. Leaving out a bad figure must never help."""

from collections.abc import Collection, Sequence

from postmoore.core.judging.rows import Row, varying_params
from postmoore.core.records import NODE
from postmoore.core.runfolder import Run

_MOST_NAMED = 3


def targets_of(run: Run, experiment: str) -> list[str]:
    """Those that the study names for it, and those that have records."""
    entry = (run.info.study or {}).get("experiments", {}).get(experiment, {})
    listed = entry.get("targets") or entry.get("target") or []
    is_plain = "cases" not in entry and "exclude" not in entry  # those may give a target no point at all
    named = [name for name in listed if isinstance(name, str) and is_plain]
    return list(dict.fromkeys([*(record.target for record in run.records if record.experiment == experiment), *named]))


class Coverage:
    """The questions that any of several targets has answered with a figure."""

    def __init__(self, rows: Sequence[Row], metric: str, ignored: Collection[str] = ()) -> None:
        self._metric, self._ignored = metric, {NODE, *ignored}
        self._rows: dict[tuple[str, str], list[Row]] = {}
        self._varying: dict[tuple[str, str] | None, list[str]] = {}
        for row in rows:
            self._rows.setdefault((row.first.experiment, row.first.target), []).append(row)

    def lacking(self, experiment: str, target: str) -> list[Row]:
        """Another target's row for each question to which this one has no figure."""
        place = (experiment, target)
        mine, lacking = self._rows.get(place, []), dict[object, Row]()
        for (its_experiment, _), theirs in ((p, rows) for p, rows in self._rows.items() if p != place):
            names = self._question(mine, theirs, its_experiment == experiment)
            answered = {row.key_over(names, self._ignored) for row in mine if row.jobs(self._metric)}
            for row in theirs:
                if row.jobs(self._metric) and (key := row.key_over(names, self._ignored)) not in answered:
                    lacking.setdefault(key, row)
        return list(lacking.values())

    def _question(self, mine: list[Row], theirs: list[Row], is_same_experiment: bool) -> set[str] | None:
        """The parameters that say what was asked. Others, such as each vendor's file, say only where it stands."""
        match = (mine or theirs)[0].info.match
        if match is None or theirs[0].info.match is None:
            return None  # all of them
        swept = [*self._swept(mine), *self._swept(theirs)] if is_same_experiment else []
        return {*match, *theirs[0].info.match, *(name for name in swept if name not in _PROVENANCE)}

    def _swept(self, rows: list[Row]) -> list[str]:
        place = (rows[0].first.experiment, rows[0].first.target) if rows else None
        if place not in self._varying:
            self._varying[place] = varying_params(rows)
        return self._varying[place]

    def describe(self, lacking: Sequence[Row]) -> str:
        """Such as `no figure for application WRF`."""
        everything = [row for rows in self._rows.values() for row in rows if row.jobs(self._metric)]
        match = lacking[0].info.match
        names = [name for name in varying_params(everything) if name not in (*self._ignored, *_PROVENANCE)]
        names = names or [name for name in match or () if name not in self._ignored]
        places = list(dict.fromkeys(row.describe(names) for row in lacking))
        more = f"; and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
        return f"no figure for {'; '.join(places[:_MOST_NAMED])}{more}" if any(places) else "no figure"


# Where an imported figure stands, which differs from vendor to vendor.
_PROVENANCE = ("file", "sheet", "run")
