import numpy as np

from echolyap import make_rng
from studies.comparison import Reference, load_runs, summarize_spectra
from studies.job import start_job
from studies.sensitivity import estimate_success_rates
from studies.storage import load_json, save_json

job = start_job()
reference = Reference(load_runs(job.input.reference))
target = summarize_spectra(reference.batch_means)
variants = {}
for name in job.params.variants:
    pool = [network for path in job.input[f"pool_{name}"] for network in load_json(path)]
    rng = make_rng(job.params.seed, "sets", name)
    selections = estimate_success_rates(pool, target["exponents"], rng)
    spectra = np.array([network["exponents"] for network in pool if network["accepted"]])
    mean = None
    if len(spectra) > 1:
        errors = reference.compute_relative_errors(spectra)
        mean = summarize_spectra(spectra) | {"relative_errors": errors}
    variants[name] = {"pool": pool, "accepted_mean": mean, "selections": selections}
save_json(job.output[0], {"target": target, "readings": variants})
