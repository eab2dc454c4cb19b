"""Goals, specs and ranges as the command line writes them."""

import math
import re
from collections.abc import Callable, Sequence

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.goals import Audit, Boundary, Goal, Maximize, Mean, Minimize, Spec
from frugalfit.inference.spec import as_specs
from frugalfit.tables.table import header_key
from frugalfit.wording import listed

_SEARCHES = {"maximize": Maximize, "minimize": Minimize}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:\s*%)?"
_SPEC = re.compile(rf"(?:({_NUMBER})\s*(?:<=?|≤)(?=.*[<≤]))?(.*?)([<>]=?|[≤≥])\s*({_NUMBER})")


def parse_goal(
    goal: str | None,
    specs: Sequence[str],
    targets: Sequence[str],
    column: Callable[[str], Floats],
    book: str | None = None,
) -> Goal | None:
    """With positions in place of names. None is the default goal. `column` raises InputError for an unknown name."""
    (word, name), limits = goal_words(goal, specs, book), parse_specs(specs, targets)
    if word not in _SEARCHES and (name or word not in ("predict", "total", "spec")):
        raise InputError(f'--goal is predict, total, spec, "maximize NAME" or "minimize NAME", not {goal!r}.')
    if book and word != "total":
        raise InputError(f"--book is for --goal total, not {word}. Leave one of them out.")
    if word in _SEARCHES:
        if name and _position(name, targets) is None:
            values = column(name)
            if not limits:
                raise InputError(f"Each row's {name!r} is known, so no label is needed to {word} it. Add a --spec.")
            return _SEARCHES[word](values, spec=limits)
        return _SEARCHES[word](target_position(name, targets, f"--goal {word}"), spec=limits)
    if word == "spec":
        if not limits:
            raise InputError(f'--goal spec needs limits. Add them, as in --spec "{targets[0]} >= 40".')
        return Boundary(limits)
    if limits:
        raise InputError(f"--spec is for --goal spec, maximize or minimize, not {word}. Leave one of them out.")
    return None if word == "predict" else Audit(column(book)) if book else Mean()


def needed_targets(goal: str, specs: Sequence[str], targets: Sequence[str]) -> set[str]:
    """The targets that a valid goal goes by: those that it or its specs name, or all for "predict" and "total"."""
    word, name = goal_words(goal, specs)
    named = {spec.target for spec in parse_specs(specs, targets)} | {_position(name, targets)}
    return {target for k, target in enumerate(targets) if k in named or word in ("predict", "total")} or set(targets)


def goal_words(goal: str | None, specs: Sequence[str] = (), book: str | None = None) -> tuple[str, str]:
    """The kind of goal, and the name after it."""
    word, _, name = (goal or ("total" if book else "spec" if specs else "predict")).strip().partition(" ")
    return word.lower().replace("mise", "mize"), name.strip()


def parse_specs(texts: Sequence[str], targets: Sequence[str]) -> tuple[Spec, ...]:
    """One for each target that has limits."""
    specs = []
    for text in texts:
        if not (match := _SPEC.fullmatch(text.strip())):
            raise InputError(
                f'--spec {text!r} is no limit. Write it in quotes, as "{targets[0]} >= 40" or "10 <= {targets[0]} <= 20".'
            )
        low, name, sign, limit = match.groups()
        least, most = (_number(limit), None) if sign[0] in ">≥" else (_number(low) if low else None, _number(limit))
        specs.append(Spec(least, most, target_position(name.strip(), targets, f"--spec {text!r}")))
    return as_specs(specs)


def spec_limits(texts: Sequence[str], targets: Sequence[str], target: str) -> dict[str, float]:
    """The limits that valid specs set on one target, each as it was written and with its value."""
    own = (text for text in texts if parse_specs([text], targets)[0].target == targets.index(target))
    matches = filter(None, (_SPEC.fullmatch(text.strip()) for text in own))
    return {limit: _number(limit) for match in matches for limit in match.group(1, 4) if limit}


def parse_ranges(texts: Sequence[str], targets: Sequence[str]) -> dict[str, list[float | None]]:
    """Each target's ends, with None for an open one. A range with no name is for every target that has none of its own."""
    ranges: dict[str, list[float | None]] = {}
    for text in texts:
        name, _, span = map(str.strip, text.rpartition("="))
        if not (match := re.fullmatch(rf"({_NUMBER})?\s*:\s*({_NUMBER})?", span)):
            raise InputError(
                f"--range {text!r} is no range. Write it as 0:100, as 0: for an open end, or as NAME=0:100."
            )
        low, high = _number(match[1] or "-inf"), _number(match[2] or "inf")
        if not low < high:
            raise InputError(f"--range {text!r} is empty. Give the lower end first.")
        if (name := name and targets[target_position(name, targets, f"--range {text!r}")]) in ranges:
            raise InputError("--range gives a target two ranges. Give it once, or once for each as NAME=LOW:HIGH.")
        ranges[name] = [end if math.isfinite(end) else None for end in (low, high)]
    return {target: ends for target in targets if (ends := ranges.get(target, ranges.get("")))}


def target_position(name: str, targets: Sequence[str], option: str) -> int:
    """The name may be left out if there is one target."""
    if (position := _position(name, targets) if name or len(targets) > 1 else 0) is None:
        problem = f"names {name!r}, which is no target" if name else "must name its target"
        raise InputError(f"{option} {problem}. The targets are {listed([repr(target) for target in targets])}.")
    return position


def _number(text: str) -> float:
    """A percentage is a fraction, as it is in a table's cells: 80% is 0.8."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _position(name: str, targets: Sequence[str]) -> int | None:
    if name in targets:
        return targets.index(name)
    return next((k for k, target in enumerate(targets) if name and header_key(target) == header_key(name)), None)
