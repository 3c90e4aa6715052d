"""A panel that grows by the feature that lowers the loss most."""

from collections.abc import Callable

import numpy as np

Loss = Callable[[np.ndarray], np.ndarray]


class GreedyPanel:
    """Keeps what each feature would add to the members, as a Cholesky factor grows by a row a step.

    Args:
        signals: [contrast, feature].
        root: `TableModel.correlation_root` of the features.
        loss: `Contrasts.loss`.
        room: The most members that it will have.
    """

    def __init__(self, signals: np.ndarray, root: np.ndarray, loss: Loss, room: int) -> None:
        self.members: list[int] = []
        self._signals, self._root, self._loss = signals.astype(np.float32), root, loss
        self._is_member = np.zeros(len(root), bool)
        self._variances = np.ones(len(root), np.float32)
        self.distances = np.zeros((len(signals), 1), np.float32)
        self._factor = np.empty((room, len(root)), np.float32)

    def losses(self) -> np.ndarray:
        """The loss with each feature added; infinite for the members."""
        losses = self._loss(self.distances + np.square(self._signals) / self._variances)
        losses[self._is_member] = np.inf
        return losses

    def add(self, feature: int) -> None:
        factor, deviation = self._factor[: len(self.members)], np.sqrt(self._variances[feature])
        self.members.append(feature)
        self._is_member[feature] = True
        shared = (self._root @ self._root[feature] - factor[:, feature] @ factor) / deviation
        shared[self._is_member] = 0
        gained = self._signals[:, feature, None] / deviation
        self._factor[len(factor)] = shared
        self.distances += np.square(gained)
        self._signals -= gained * shared
        self._variances -= np.square(shared)
