import pandas as pd

from studies.comparison import load_baseline, summarize_ensemble
from studies.job import start_job
from studies.storage import save_json

job = start_job()
baseline = load_baseline(job.input, job.params.system)
summary = baseline.summarize_baseline() | {
    "esn": summarize_ensemble(job.input, "esn", baseline),
    "tuning": [pd.read_csv(path).to_dict("list") for path in job.input.tuning],
}
save_json(job.output[0], summary)
