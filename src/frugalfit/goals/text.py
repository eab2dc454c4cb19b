"""Goals, specs and ranges as the command line writes them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.goals import GOALS, Goal, Pareto, Predict, Spec
from frugalfit.goals.goal import GoalText
from frugalfit.inference.spec import Comparison, as_specs, parse_number
from frugalfit.tables.table import header_key
from frugalfit.wording import listed

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:\s*%)?"
_SPEC = re.compile(rf"(?:({_NUMBER})\s*(<=?|≤)(?=.*[<≤]))?(.*?)(?<![=<>])([<>]=?|[≤≥])\s*({_NUMBER})")


def parse_goal(
    goal: str | Sequence[str] | None,
    specs: Sequence[str],
    targets: Sequence[str],
    column: Callable[[str], tuple[str, Floats]],
    book: str | None = None,
) -> Goal | None:
    """Make a goal from the user's words, with positions in place of the targets' names. None is the default goal.

    `column` looks up a known column's own spelling and its values, and raises an `InputError` for an unknown name.
    """
    limits = parse_specs(specs, targets)
    read = [_read_goal(each, limits, book, targets, column) for each in split_goals(goal)]
    kinds, texts = zip(*read, strict=True)
    parsed = kinds[0].parse(texts[0]) if len(read) == 1 else Pareto.of_texts(kinds, texts, targets)
    return None if parsed == Predict() else parsed


def _read_goal(
    goal: str,
    limits: tuple[Spec, ...],
    book: str | None,
    targets: Sequence[str],
    column: Callable[[str], tuple[str, Floats]],
) -> tuple[type[Goal], GoalText]:
    """Find one goal's class, and check that it takes what it was given."""
    word, argument = goal_words(goal, limits, book)
    kind = goal_class(word)
    if kind is None or (argument and " " not in kind.usage):
        raise InputError(f"{option('goal')} is {_usages(GOALS.values())}, not {goal!r}.")
    if book and not kind.takes_book:
        takers = _usages(each for each in GOALS.values() if each.takes_book)
        raise InputError(f"{option('book')} is for {option('goal')} {takers}, not {word}. Leave one of them out.")
    if limits and not kind.takes_specs:
        takers = _usages(each for each in GOALS.values() if each.takes_specs)
        raise InputError(f"{option('spec')} is for {option('goal')} {takers}, not {word}. Leave one of them out.")

    def target(name: str) -> int | None:
        return _position(name, targets) if name else target_position(name, targets, option("goal", word))

    return kind, GoalText(argument, limits, book, target, column)


def split_goals(goal: str | Sequence[str] | None) -> list[str]:
    """List the goals in a text, or in several. With no goal, the list has one empty text.

    Several goals are stored as one text, with semicolons between them. One that no goal follows is part of a name.
    """
    found: list[str] = []
    for text in [goal] if isinstance(goal, str) else goal or [""]:
        for k, part in enumerate(text.split(";")):
            if k and not (part.strip() and goal_class(goal_words(part)[0])):
                found[-1] += f";{part}"
            else:
                found.append(part)
    return [each.strip() for each in found]


def goal_text(goal: str | Sequence[str] | None, specs: Sequence[str] = (), book: str | None = None) -> str:
    """Write one or several goals as a campaign stores them."""
    return "; ".join(" ".join(goal_words(each, specs, book)).strip() for each in split_goals(goal))


def goal_names(goal: str) -> list[str]:
    """Return the names of the targets or columns that stored goals are about."""
    words = [goal_words(each) for each in split_goals(goal)]
    return [
        rest.rpartition("=")[0].strip() if "=" in (goal_class(word) or Goal).usage else rest for word, rest in words
    ]


def goal_class(word: str) -> type[Goal] | None:
    """Look up the goal whose words begin with this one."""
    return next((kind for kind in GOALS.values() if word and kind.usage.partition(" ")[0] == word), None)


def _usages(kinds: Iterable[type[Goal]]) -> str:
    *first, last = (f'"{kind.usage}"' if " " in kind.usage else kind.usage for kind in kinds if kind.usage)
    return f"{', '.join(first)} or {last}" if first else last


def needed_targets(goal: str, specs: Sequence[str], targets: Sequence[str]) -> set[str]:
    """Return the names of the targets whose labels a valid goal goes by.

    Those do not depend on the values of any column that it names, so the pool is not read for them.
    """
    parsed = parse_goal(goal, specs, targets, lambda name: (name, np.ones(1)))
    return {targets[k] for k in parsed.targets} if parsed and parsed.targets else set(targets)


def goal_words(goal: str | None, specs: Sequence[object] = (), book: str | None = None) -> tuple[str, str]:
    """Split a goal into its first word and the rest. With no goal, a book means a total, and specs mean a spec.

    Of several goals this gives the first one's word, whose class takes the same options as they do together.
    """
    word, _, name = (goal or ("total" if book else "spec" if specs else "predict")).strip().partition(" ")
    return word.rstrip(";").lower().replace("mise", "mize"), name.strip()


def _comparison(text: str) -> Comparison | None:
    """Split a spec into its parts, or return None if it cannot be read."""
    if not (match := _SPEC.fullmatch(text.strip())):
        return None
    low, low_sign, name, sign, limit = match.groups("")
    if sign[0] in ">≥":
        return Comparison(limit, name.strip(), "", (sign == ">", False))
    return Comparison(low, name.strip(), limit, (low_sign == "<", sign == "<"))


def parse_specs(texts: Sequence[str], targets: Sequence[str]) -> tuple[Spec, ...]:
    """Read limits such as "strength >= 40", and return one spec for each target that has any."""
    specs = []
    for text in texts:
        if not (parts := _comparison(text)):
            raise InputError(
                f"{option('spec', text, quoted=True)} cannot be read as a limit. "
                f'Write it in quotes, as "{targets[0]} >= 40" or "10 <= {targets[0]} <= 20".'
            )
        low, high = (parse_number(limit) if limit else None for limit in (parts.low, parts.high))
        target = target_position(parts.name, targets, option("spec", text, quoted=True))
        specs.append(Spec(low, high, target, strict=parts.strict))
    return as_specs(specs)


def split_specs(texts: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split specs into those on targets, and those that name something else, which must be a known column."""
    names = {text: parts.name for text in texts if (parts := _comparison(text))}
    known = [text for text, name in names.items() if name and _position(name, targets) is None]
    return [text for text in texts if text not in known], known


def parse_known_specs(texts: Sequence[str], columns: Sequence[str], targets: Sequence[str]) -> list[Spec]:
    """Read the specs that `split_specs` took for known ones. Each `Spec` has its column's name as its target."""
    for text in split_specs(texts, columns)[1]:
        raise InputError(
            f"{option('spec', text, quoted=True)} names {spec_parts(text).name!r}, which is not a "
            f"target or a column. The campaign has {listed([repr(name) for name in (*targets, *columns)], 12)}."
        )
    return [replace(spec, target=columns[spec.target]) for spec in parse_specs(texts, columns)]


def spec_parts(text: str) -> Comparison:
    """Split a valid spec into its low limit, its name and its high limit, as written. What it lacks is empty."""
    parts = _comparison(text)
    assert parts is not None
    return parts


def spec_limits(texts: Sequence[str], targets: Sequence[str], target: str) -> dict[str, float]:
    """Return the limits that valid specs set on one target, each as it was written and with its value."""
    own = (text for text in texts if parse_specs([text], targets)[0].target == targets.index(target))
    return {limit: parse_number(limit) for low, _, high, _ in map(spec_parts, own) for limit in (low, high) if limit}


def parse_ranges(texts: Sequence[str], targets: Sequence[str]) -> dict[str, list[float | None]]:
    """Read each target's ends, with None for an open one. A range with no name is for each target that has no other."""
    ranges: dict[str, list[float | None]] = {}
    for text in texts:
        name, _, span = map(str.strip, text.rpartition("="))
        if not (match := re.fullmatch(rf"({_NUMBER})?\s*:\s*({_NUMBER})?", span)):
            raise InputError(
                f"{option('range', text, quoted=True)} cannot be read as a range. "
                "Write it as 0:100, as 0: for an open end, or as NAME=0:100."
            )
        low, high = parse_number(match[1] or "-inf"), parse_number(match[2] or "inf")
        if not low < high:
            raise InputError(f"{option('range', text, quoted=True)} is empty. Give the lower end first.")
        if (name := name and targets[target_position(name, targets, option("range", text, quoted=True))]) in ranges:
            raise InputError(
                f"{option('range')} gives a target two ranges. Give it once, or once for each as NAME=LOW:HIGH."
            )
        ranges[name] = [end if math.isfinite(end) else None for end in (low, high)]
    return {target: ends for target in targets if (ends := ranges.get(target, ranges.get("")))}


def target_position(name: str, targets: Sequence[str], subject: str) -> int:
    """Find a target by its name, which may be left out if there is only one. `subject` begins the refusal."""
    if (position := _position(name, targets) if name or len(targets) > 1 else 0) is None:
        problem = f"names {name!r}, but there is no target of that name" if name else "must name its target"
        raise InputError(f"{subject} {problem}. The targets are {listed([repr(target) for target in targets])}.")
    return position


def _position(name: str, targets: Sequence[str]) -> int | None:
    if name in targets:
        return targets.index(name)
    return next((k for k, target in enumerate(targets) if name and header_key(target) == header_key(name)), None)
