"""A standardized time series, on which the networks are trained."""

from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array

# The series is cut into cycles of equal blocks, and the central block of each is held out.
VALIDATION_CYCLE_COUNT = 6
BLOCKS_PER_CYCLE = 8


@dataclass(frozen=True)
class StandardizedSeries:
    """A time series whose channels have zero mean and unit variance."""

    #: Shape (steps, channels), with NaN for missing samples.
    samples: Array
    #: `samples`, with the missing ones interpolated.
    interpolated: Array
    #: Shape (steps,). True where the Kalman filter restarts: after a long gap, or in a new run.
    restart_mask: Array
    #: Correlation time, in steps.
    correlation_time: float
    #: Number of forcing channels. They come last, and lead the sensors by one step.
    input_count: int = 0

    @property
    def sensor_count(self) -> int:
        """Number of channels that are not inputs."""
        return self.samples.shape[1] - self.input_count

    @property
    def input_state_count(self) -> int:
        """Number of leading state variables, which hold each input's next and current value."""
        return 2 * self.input_count

    @property
    def response(self) -> StandardizedSeries:
        """The series without its inputs."""
        samples = self.samples[:, : self.sensor_count]
        interpolated = self.interpolated[:, : self.sensor_count]
        return StandardizedSeries(samples, interpolated, self.restart_mask, self.correlation_time)

    @property
    def validation_mask(self) -> Array:
        """Mask of the validation steps, on which no network is trained."""
        step_count = len(self.samples)
        blocks = np.arange(step_count) * VALIDATION_CYCLE_COUNT * BLOCKS_PER_CYCLE // step_count
        return blocks % BLOCKS_PER_CYCLE == BLOCKS_PER_CYCLE // 2
