from studies.comparison import Reference, load_pooled_spectrum, load_runs, summarize_ensemble
from studies.job import start_job
from studies.storage import save_json

job = start_job()
cases = []
for name, overrides in job.params.cases.items():
    paths = job.input[f"{name}_reference"]
    ensemble = summarize_ensemble(job.input, name, Reference(load_runs(paths))) | {"curves": None}
    cases.append({"settings": overrides, "target": load_pooled_spectrum(paths)} | ensemble)
save_json(job.output[0], {"cases": cases})
