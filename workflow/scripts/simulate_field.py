import numpy as np

from echolyap import make_rng
from studies.fields.systems import SYSTEMS, simulate_snapshots
from studies.job import start_job
from studies.simulation import simulate_source
from studies.storage import save_arrays

job = start_job()
name, snapshot_count = job.wildcards.system, job.params.snapshots
record_count = int(job.wildcards.record_count)
rng = make_rng(job.params.seed, "fields", "records", name)
if source := job.params.source:
    dt = source["dt"]
    states = np.array(
        [simulate_source(source, dt, snapshot_count, rng) for _ in range(record_count)]
    )
else:
    dt = SYSTEMS[name].dt
    states = simulate_snapshots(SYSTEMS[name], record_count, snapshot_count, rng)
save_arrays(job.output[0], states=states, dt=dt)
