from studies.job import make_job_rng, start_job
from studies.simulation import simulate_source
from studies.storage import save_arrays

job = start_job()
source = job.params.source
sample_count = round(float(job.wildcards.train_length) * source["lyapunov_time"] / source["dt"])
states = simulate_source(source, source["dt"], sample_count, make_job_rng(job))
save_arrays(job.output[0], data=states, dt=source["dt"])
