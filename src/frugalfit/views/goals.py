"""Goals in plain words."""

from dataclasses import dataclass

from frugalfit.campaign.storage.settings import Settings
from frugalfit.goals import Goal
from frugalfit.goals.text import goal_class, goal_words, split_goals
from frugalfit.wording import exactly, listed

_GOALS_IN_WORDS = {
    "maximize": ("Find the highest", "Search for the settings that give the most, such as a yield."),
    "minimize": ("Find the lowest", "Search for the settings that give the least, such as an impurity."),
    "match": ("Match a value", "Search for the settings that come nearest to a value."),
    "spec": ("Learn what passes", "Sort the whole list into what meets your limits and what does not."),
    "share": ("Learn how often it happens", "Estimate the share that is within your limits, such as a rare failure."),
    "predict": ("Predict every result", "Learn a model that predicts the result anywhere."),
    "total": ("Estimate a total", "Get a total or a mean with its limits, or audit recorded values."),
}


@dataclass(frozen=True)
class GoalLine:
    """One goal as a form has it: its first word, and what stands for NAME and VALUE in its usage."""

    word: str
    name: str = ""
    value: str = ""

    @classmethod
    def of(cls, goal: str) -> "GoalLine":
        """Split a goal as the user writes it, such as "match viscosity=1100"."""
        word, rest = goal_words(goal)
        if "VALUE" not in (goal_class(word) or Goal).usage:
            return cls(word, rest)
        name, _, value = rest.rpartition("=")
        return cls(word, name.strip(), value.strip())

    def __str__(self) -> str:
        usage = (goal_class(self.word) or Goal).usage
        name = self.name if "NAME" in usage else ""
        return f"{self.word} {name}={self.value}" if "VALUE" in usage else f"{self.word} {name}".strip()


def title_and_hint(kind: type[Goal]) -> tuple[str, str]:
    """Return a goal's title and a sentence on it. One that is not listed above goes by its usage and its docstring."""
    word = kind.usage.partition(" ")[0]
    return _GOALS_IN_WORDS.get(word, (word.capitalize(), (kind.__doc__ or "").partition("\n")[0]))


def goal_in_words(settings: Settings) -> str:
    """Say in a line what a study is for."""
    goal = listed([_one_goal(GoalLine.of(each), settings.targets[0]) for each in split_goals(settings.goal)])
    parts = [goal[:1].upper() + goal[1:]]
    if specs := [*settings.specs, *settings.known_specs]:
        parts.append(f"with {listed(specs)}".replace("<=", "≤").replace(">=", "≥"))
    if settings.book:
        parts.append(f"against {settings.book}")
    return ", ".join(parts)


def label_ranges(settings: Settings) -> list[str]:
    """Write the range of each target that has one as the option `range` takes it, such as "yield=0:100"."""
    return [
        f"{name}=" + ":".join("" if end is None else exactly(end) for end in ends)
        for name, ends in settings.ranges.items()
    ]


def _one_goal(line: GoalLine, only_target: str) -> str:
    kind = goal_class(line.word) or Goal
    if "NAME" not in kind.usage:
        return title_and_hint(kind)[0]
    return f"{line.word} {line.name or only_target}" + (f" to {line.value}" if line.value else "")
