"""What the labels are for. A goal chooses the next rows, and says how many more labels it needs."""

from frugalfit.goals.epsilon import Epsilon
from frugalfit.goals.error import Error
from frugalfit.goals.goal import Goal, Look
from frugalfit.goals.predict import Predict
from frugalfit.goals.stop import Stop

__all__ = ["Epsilon", "Error", "Goal", "Look", "Predict", "Stop"]
