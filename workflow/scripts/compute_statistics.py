from dataclasses import asdict

from echolyap import infer
from studies.job import start_job
from studies.storage import load_arrays, save_json

job = start_job()
statistics_by_name = {}
for name, samples in load_arrays(job.input.records).items():
    statistics = infer(samples, seed=job.params.seed).statistics
    statistics_by_name[name] = asdict(statistics) if statistics else None
save_json(job.output[0], statistics_by_name)
