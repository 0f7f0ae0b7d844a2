from typing import Any

from studies.comparison import (
    load_angle_densities,
    load_baseline,
    load_pooled_spectrum,
    summarize_ensemble,
)
from studies.job import start_job
from studies.storage import save_json

job = start_job()
baseline = load_baseline(job.input, job.params.system)
summary: dict[str, Any] = baseline.summarize_baseline() | {
    "check": load_pooled_spectrum(job.input.check) if job.input.check else None,
    "fixed_steps": [
        {"step": step} | load_pooled_spectrum(job.input[f"step{step}"]) for step in job.params.steps
    ],
    "esn": summarize_ensemble(job.input, "esn", baseline),
    "paper_esn": summarize_ensemble(job.input, "paper_esn", baseline),
}
if job.input.reference_angles:
    summary["target"]["curves"]["angles"] = load_angle_densities(job.input.reference_angles)
if job.input.esn_angles:
    summary["esn"]["curves"]["angles"] = load_angle_densities(job.input.esn_angles)
save_json(job.output[0], summary)
