"""A label to ask the user about."""

from dataclasses import dataclass

from frugalfit.fronts import command
from frugalfit.notices import Notice
from frugalfit.wording import rough


@dataclass(frozen=True)
class Doubt:
    """A label that the others flatly contradict. It counts in full, whatever comes of it.

    Attributes:
        id: Its row's ID.
        target: Its target's name.
        column: That target's place among the campaign's.
        label: The label.
        predicted: What the other labels predict for its row.
    """

    id: str
    target: str
    column: int
    label: float
    predicted: float

    @property
    def finding(self) -> str:
        """A sentence that sets the label beside what the other labels predict."""
        # The label keeps every digit, since the user may copy it to confirm it.
        label, predicted = f"{self.label:.15g}", rough(self.predicted)
        return f"ID {self.id}: its {self.target} is {label}, where the other labels predict about {predicted}."

    @property
    def notice(self) -> Notice:
        """The finding, with the ways to settle it."""
        text = (
            f"Check {self.finding} The model uses the label as it stands. "
            f"If it is a mistake, change it with the command {command('correct')}. "
            f"If it is real, give {command('correct')} the same value, or measure the row again."
        )
        return Notice("doubtful_label", text, self.target)

    def __str__(self) -> str:
        return self.notice.text
