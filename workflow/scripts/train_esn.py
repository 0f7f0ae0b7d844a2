import pandas as pd

from studies.closed_loop import Candidate, save_first_accepted_network
from studies.esn import train_paper_esn
from studies.job import start_job
from studies.storage import load_arrays

job = start_job()
recording = load_arrays(job.input.recording)
best_trial = pd.read_csv(job.input.tuning).sort_values("score").iloc[0].to_dict()


def train_candidate(attempt: int) -> Candidate:
    data, dt, test_length = recording["data"], recording["dt"], float(job.wildcards.test_length)
    network = train_paper_esn(
        job, data, dt, attempt, test_length, best_trial, seed_count=job.params.seed_count
    )
    assert network.training
    return Candidate(network, network.training.failures, network.training.validation_error)


save_first_accepted_network(job, train_candidate)
