"""What the audit found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Finding:
    """One finding, with its remedy or as a question.

    Attributes:
        check: The check that found it.
        message: What was seen and done, and the option that undoes it.
        set_aside: The features that it keeps out of every panel.
        groups: A number for each sample; those that share one stay in one fold.
        is_question: The run cannot go on until an option settles it.
    """

    check: str
    message: str
    set_aside: tuple[str, ...] = ()
    groups: np.ndarray | None = field(default=None, repr=False, compare=False)
    is_question: bool = False

    def record(self) -> dict[str, Any]:
        """What is kept of it in JSON and in a panel."""
        return {"check": self.check, "message": self.message, "set_aside": self.set_aside}
