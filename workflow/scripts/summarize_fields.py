import numpy as np

from studies.comparison import load_pooled_spectrum
from studies.fields.cases import CASES, TUBE
from studies.fields.scores import pool_reference_runs, summarize_case
from studies.job import start_job
from studies.storage import load_json, save_json

job = start_job()
references = {
    system: pool_reference_runs(system, np.array(load_json(path)))
    for system, path in zip(job.params.systems, job.input.references, strict=True)
}
if job.input.tube_reference:
    references[TUBE] = load_pooled_spectrum(job.input.tube_reference)
summary = {
    name: summarize_case(CASES[name], load_json(path), references.get(CASES[name].system))
    for name, path in zip(job.params.cases, job.input.results, strict=True)
}
save_json(job.output[0], summary)
