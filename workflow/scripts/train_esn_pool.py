from studies.closed_loop import compute_network_spectrum
from studies.esn import train_paper_esn
from studies.job import make_job_rng, start_job
from studies.sensors import add_measurement_noise
from studies.simulation import simulate_source
from studies.storage import save_json

job = start_job()
source, variant, test_length = job.params.source, job.params.variant, job.params.test_length
dt, input_noise = variant["dt"], job.params.noise_level
sample_count = max(1, round(job.params.train_length * source["lyapunov_time"] / dt))
data = simulate_source(source, dt, sample_count, make_job_rng(job))
if variant["noisy_targets"]:
    data, input_noise = add_measurement_noise(data, input_noise, make_job_rng(job, "noise")), 0

pool, hyperparameters = [], None
for attempt in range(variant["network_count"]):
    network = train_paper_esn(job, data, dt, attempt, test_length, hyperparameters, input_noise)
    report = network.training
    assert report
    if variant["shared_tuning"]:
        hyperparameters = report.hyperparameters
    entry = {
        "exponents": compute_network_spectrum(network, source, test_length).exponents,
        "resembles": report.matches_statistics,
        "accepted": report.accepted,
        "score": report.validation_error,
        "hyperparameters": report.hyperparameters,
    }
    if variant["has_selection_run"]:
        # Scoring the run that selected a network would count its sampling error as accuracy.
        run = compute_network_spectrum(network, source | {"exponents": 1}, test_length, seed=1)
        entry["selection_exponent"] = run.exponents[0]
    pool.append(entry)
save_json(job.output[0], pool)
