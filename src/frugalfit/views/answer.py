"""Any goal's answer, laid out: its sentences, its numbers, its recipes and its charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from frugalfit.arrays import Positions
from frugalfit.goals.answer import Answer, Question
from frugalfit.inference.stating import with_limits
from frugalfit.views.charts import Plot, plot_of
from frugalfit.views.runs import Figure, Run, Setting, runs_of
from frugalfit.views.vocabulary import Vocabulary

SettingsOf: TypeAlias = Callable[[Positions], Sequence[Sequence[Setting]]]

# These name the counts in the answer of a goal that sorts runs by a spec.
_COUNTS = {"pass": "surely pass", "fail": "surely fail", "doubt": "in doubt"}


@dataclass(frozen=True)
class AnswerView:
    """An `Answer` in a laboratory's words, with every number rounded to what is known of it."""

    sentences: Sequence[str]
    headlines: int
    """How many of the sentences, from the first on, stand out."""
    notices: Sequence[str]
    figures: Sequence[Figure]
    title: str
    """What the `runs` are."""
    runs: Sequence[Run]
    """The first is the recipe to lead with."""
    plots: Sequence[Plot]

    @property
    def special_runs(self) -> list[Run]:
        """The runs that have a role, such as the ends and the knee of a front."""
        return [run for run in self.runs if run.role]

    @classmethod
    def of(
        cls,
        answer: Answer,
        question: Question,
        settings_of: SettingsOf,
        vocabulary: Vocabulary,
    ) -> "AnswerView":
        """Lay out an answer. `settings_of` gives the settings of rows of the pool."""
        words = vocabulary.words
        runs, table = [], None if answer.is_too_early else answer.rows
        if table:
            best, chances = table.ranking.positions, table.ranking.chances if table.specs else None
            runs = runs_of(question, best, settings_of(best), table.targets, table.known, chances)
            runs = [replace(run, role=role) for run, role in zip(runs, table.roles, strict=False)] or runs
        charts = [
            replace(chart, caption=words(chart.caption), x_label=words(chart.x_label), y_label=words(chart.y_label))
            for chart in answer.charts
        ]
        # Charts that stand side by side with the same caption need it once.
        charts[1:] = [
            replace(chart, caption="") if chart.caption == charts[0].caption else chart for chart in charts[1:]
        ]
        return cls(
            sentences=[words(sentence) for sentence in answer.sentences],
            headlines=answer.headlines,
            notices=[words(notice) for notice in answer.notices],
            figures=[] if answer.is_too_early else _figures(answer, question.fit.options.loss.is_binary),
            title=words(table.title) if table else "",
            runs=runs,
            plots=[plot_of(chart) for chart in charts],
        )


def _figures(answer: Answer, is_binary: bool) -> list[Figure]:
    """List an answer's counts and estimates. The mean of yes-or-no results is a share, and so is shown in percent."""
    named = {"share" if is_binary and name == "mean" else name: each for name, each in answer.estimates.items()}
    counts = [Figure(_COUNTS[key], f"{count:,}") for key, count in answer.details.get("spec", {}).items()]
    order = sorted(named, key=lambda name: name == "mean")
    return counts + [Figure(name, *with_limits(named[name], name == "share")) for name in order]
