"""The training loop of every torch model.

A model gives its batches and its loss as a `TrainingTask`, and declares its optimisers and schedule in a
`TrainingLoop`. The loop does the rest: precision, gradients, clipping, learning rates, checkpoints and resuming.

    loop = TrainingLoop(network, [optimiser], linear_decay, epochs=6, seed=0)
    for epoch in loop.run(task):
        print(epoch.number, epoch.loss)
"""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from arcsweep.family import SKIPPED_EPOCHS
from arcsweep.nn.checkpoints import restore_checkpoint, save_checkpoint
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.optimisers import set_learning_rate
from arcsweep.nn.schedules import Schedule

BatchType = TypeVar("BatchType")

_EPOCHS_TO_TIME = 3  # The first may wait for loops to compile, and the median of three leaves it out.


@dataclass(frozen=True)
class TrainingStep(Generic[BatchType]):
    """What one update of the weights learns from.

    Attributes:
        batches: The batches whose losses are added up. Most models give one.
        progress: The share of the whole fit that is done at this step, from 0 to 1. The schedule reads it.
        examples: The number of words, or other examples, in the step. An epoch reports its loss for each example.
        loss_divisor: What the loss is divided by before its gradient is taken. This is `examples` for the mean loss,
            or a fixed size if an example is to weigh the same in a large batch as in a small one.
    """

    batches: Sequence[BatchType]
    progress: float
    examples: int
    loss_divisor: int


class TrainingTask(Protocol[BatchType]):
    """What a model gives the loop: its batches and its loss."""

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterable[TrainingStep[BatchType]]:
        """Yield the steps of one epoch. Epochs count from 0, and a resumed fit starts at a later one."""

    def loss(self, batch: BatchType) -> Tensor:
        """Run the network on a batch, and return the loss summed over its examples, as a float32 scalar."""


@dataclass(frozen=True)
class FinishedEpoch:
    """What the loop reports after an epoch."""

    number: int  # How many epochs are done.
    progress: float  # The share of all the epochs that are done.
    loss: float  # The epoch's mean loss for one example.
    skipped: int = 0  # How many of the epochs that count as done were skipped, to keep a deadline.

    @property
    def metrics(self) -> dict[str, float]:
        """The figures that a family reports with its `Fit`."""
        return {"loss": self.loss, SKIPPED_EPOCHS: self.skipped} if self.skipped else {"loss": self.loss}


@dataclass(frozen=True)
class TrainingLoop:
    """Trains a network, on the device that holds it.

    Attributes:
        network: The network to train. It is in evaluation mode whenever `run` yields.
        optimisers: Those that update its parameters. The `lr` that each was made with is its peak learning rate.
        schedule: The share of that peak at each point of the fit.
        epochs: The number of epochs in the whole fit.
        seed: The seed of the generator that the task is given.
        resumable: If this is true, each epoch seeds NumPy and torch by its number, so that a fit which is stopped and
            continued ends as one that ran through. If not, all epochs draw from one stream, and the caller seeds torch.
        checkpoint_folder: Where a resumable fit is saved after each epoch. It continues from what it finds there.
        max_gradient_norm: The norm to which the gradient is clipped, if any.
        allows_bfloat16: Whether the loss is computed in mixed precision, where the hardware has that.
        reuses_gradients: Whether gradients are zeroed in place between steps, and not freed.
        deadline: When the fit should have ended, as `time.time` counts. A fit that would be late skips epochs, and so
            cools its learning rate sooner. It never skips the last.
        initial_share: The share of the initial weights that is averaged into the final ones (Wortsman et al. 2022).
            It keeps a fine-tuned model near its parent.
        most_stages: If there are more epochs than this, the fit is cut into so many equal stages, and is saved and
            reported only at the end of each.
    """

    network: nn.Module
    optimisers: Sequence[torch.optim.Optimizer]
    schedule: Schedule
    epochs: int
    seed: int
    resumable: bool = True
    checkpoint_folder: Path | None = None
    max_gradient_norm: float | None = None
    allows_bfloat16: bool = True
    reuses_gradients: bool = False
    deadline: float | None = None
    initial_share: float = 0
    most_stages: int | None = None

    def __post_init__(self) -> None:
        if self.checkpoint_folder and not self.resumable:
            raise ValueError("only a resumable fit can have a checkpoint folder")

    def run(self, task: TrainingTask[BatchType]) -> Iterator[FinishedEpoch]:
        """Train for each epoch that the checkpoint has not seen, and yield after each stage. The caller may stop there.

        Raises:
            FloatingPointError: If an epoch's loss is not finite.
        """
        folder = self.checkpoint_folder
        trained = [weights for weights in self.network.parameters() if weights.requires_grad]
        initial = [weights.detach().clone() for weights in trained if self.initial_share]
        first_epoch = restore_checkpoint(folder, self.network, self.optimisers) if folder else 0
        rng = np.random.default_rng(self.seed)
        stages_done = self._stages_in(first_epoch)
        for epoch, skipped in self._epochs_in_time(first_epoch):
            if self.resumable:
                rng = np.random.default_rng([self.seed, epoch])
                torch.manual_seed(int(rng.integers(2**31)))
            loss = self._run_epoch(task, epoch, rng)
            epochs_done = epoch + 1
            if not math.isfinite(loss):
                raise FloatingPointError(f"training diverged in epoch {epochs_done}. Lower the learning rate.")
            if initial and epochs_done == self.epochs:
                for weights, initial_weights in zip(trained, initial, strict=True):
                    weights.data.lerp_(initial_weights, self.initial_share)
            if self._stages_in(epochs_done) == stages_done:
                continue
            stages_done = self._stages_in(epochs_done)
            # The last epoch is not saved, so that a finished fit which is continued still yields its model.
            if folder and epochs_done < self.epochs:
                save_checkpoint(folder, self.network, self.optimisers, epochs_done)
            yield FinishedEpoch(epochs_done, epochs_done / self.epochs, loss, skipped)

    def _stages_in(self, epochs: int) -> int:
        """Return the number of stages that are complete after so many epochs."""
        return epochs * (self.most_stages or self.epochs) // self.epochs

    def _epochs_in_time(self, first_epoch: int) -> Iterator[tuple[int, int]]:
        """Yield each epoch that is to be run, with the number that were skipped before it."""
        durations: list[float] = []
        skipped = 0
        for epoch in range(first_epoch, self.epochs):
            started = time.time()
            epochs_left = self.epochs - epoch
            may_skip = len(durations) >= _EPOCHS_TO_TIME and epochs_left > 1
            if self.deadline and may_skip and started + epochs_left * median(durations) > self.deadline:
                skipped += 1
                continue
            yield epoch, skipped
            durations.append(time.time() - started)

    def _run_epoch(self, task: TrainingTask[BatchType], epoch: int, rng: np.random.Generator) -> float:
        """Take the steps of one epoch, and return the mean loss for one example."""
        device = next(self.network.parameters()).device
        total_loss = torch.zeros((), device=device)  # It stays on the device, so that no step waits for a GPU.
        examples = 0
        self.network.train()
        for step in task.steps(epoch, rng):
            losses = [self._loss(task, batch, device) for batch in step.batches]
            loss = sum(losses[1:], start=losses[0])
            self._optimiser_step(loss / step.loss_divisor, step.progress)
            total_loss += loss.detach()
            examples += step.examples
        self.network.eval()
        return float(total_loss) / examples

    def _loss(self, task: TrainingTask[BatchType], batch: BatchType, device: torch.device) -> Tensor:
        with mixed_precision(device.type, enabled=self.allows_bfloat16):
            return task.loss(batch)

    def _optimiser_step(self, loss: Tensor, progress: float) -> None:
        """Update the weights by the gradient of the loss, at the learning rate for this point of the fit."""
        for optimiser in self.optimisers:
            optimiser.zero_grad(set_to_none=not self.reuses_gradients)
        loss.backward()
        if self.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.max_gradient_norm, foreach=True)
        for optimiser in self.optimisers:
            set_learning_rate(optimiser, self.schedule(progress))
            optimiser.step()
