from math import sqrt

from studies.job import start_job
from studies.recordings import read_source
from studies.storage import save_arrays

# Its multiples modulo 1 spread the segments evenly over the recording, for any number of members.
GOLDEN_RATIO = (1 + sqrt(5)) / 2

job = start_job()
recording = read_source(job.params.reading)
duration = float(job.wildcards.train_length) * job.params.source["lyapunov_time"]
sample_count = min(round(duration / recording.dt), recording.samples)
start = round(int(job.wildcards.member) * GOLDEN_RATIO % 1 * (recording.samples - sample_count))
save_arrays(
    job.output[0],
    data=recording.data[start : start + sample_count],
    dt=recording.dt,
    time_unit=recording.time_unit,
    channel_names=recording.channels,
    notes=recording.notes,
)
