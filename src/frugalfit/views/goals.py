"""Goals in plain words."""

from dataclasses import dataclass

from frugalfit.campaign.storage.settings import Settings
from frugalfit.goals import Goal
from frugalfit.goals.text import goal_class, goal_words, split_goals
from frugalfit.wording import listed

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
        word, rest = goal_words(goal)
        if "VALUE" not in (goal_class(word) or Goal).usage:
            return cls(word, rest)
        name, _, value = rest.rpartition("=")
        return cls(word, name.strip(), value.strip())

    def __str__(self) -> str:
        usage = (goal_class(self.word) or Goal).usage
        return f"{self.word} {self.name * ('NAME' in usage)}{f'={self.value}' * ('VALUE' in usage)}".strip()


def title_and_hint(kind: type[Goal]) -> tuple[str, str]:
    """A goal that has no words of its own here goes by its usage and its docstring."""
    word = kind.usage.partition(" ")[0]
    return _GOALS_IN_WORDS.get(word, (word.capitalize(), (kind.__doc__ or "").partition("\n")[0]))


def goal_in_words(settings: Settings) -> str:
    """Say in a line what a study is for."""
    goal = listed([_one_goal(GoalLine.of(each), settings.targets[0]) for each in split_goals(settings.goal)])
    specs = [*settings.specs, *settings.known_specs]
    limits = f", with {listed(specs)}".replace("<=", "≤").replace(">=", "≥") * bool(specs)
    return goal[:1].upper() + goal[1:] + limits + f", against {settings.book}" * bool(settings.book)


def _one_goal(line: GoalLine, only_target: str) -> str:
    kind = goal_class(line.word) or Goal
    if "NAME" not in kind.usage:
        return title_and_hint(kind)[0]
    return f"{line.word} {line.name or only_target}" + f" to {line.value}" * bool(line.value)
