from studies.comparison import Reference, count_attempts, load_runs, summarize_ensemble
from studies.job import start_job
from studies.storage import save_json

job = start_job()
reference = Reference(load_runs(job.input.reference), job.params.system)
networks = {
    name: summarize_ensemble(job.input, name, reference) | {"curves": None}
    for name in job.params.networks
}
save_json(job.output[0], {"networks": networks, "seeds": count_attempts(job.input.seeds)})
