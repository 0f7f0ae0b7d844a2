from dataclasses import asdict

from studies.calibration import fit_calibration
from studies.job import start_job
from studies.scoring import load_cases
from studies.storage import save_json

job = start_job()
cases = load_cases(job.input.truth, job.input.evidence)
save_json(job.output[0], asdict(fit_calibration(cases.values())))
