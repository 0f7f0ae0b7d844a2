from echolyap.networks import NetworkConfig, train_full_state_network, validate_closed_loop
from studies.closed_loop import Candidate, save_first_accepted_network
from studies.job import make_job_rng, start_job
from studies.storage import load_arrays

job = start_job()
recording = load_arrays(job.input.recording)
data, dt = recording["data"], recording["dt"]
overrides = {key: value for key, value in job.params.network.items() if value is not None}
test_steps = round(float(job.wildcards.test_length) * job.params.source["lyapunov_time"] / dt)


def train_candidate(attempt: int) -> Candidate:
    rng, config = make_job_rng(job, "fit", attempt), NetworkConfig(**overrides)
    network = train_full_state_network(data, dt, rng, config)
    mismatch = validate_closed_loop(network, data, test_steps)
    return Candidate(network, mismatch.describe_failures(), mismatch.spectrum)


save_first_accepted_network(job, train_candidate)
