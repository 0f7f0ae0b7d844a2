from pathlib import Path

from echolyap import infer
from echolyap.inference import Inference, compute_scan_row
from studies.job import start_job
from studies.storage import save_json

job = start_job()
output_directory = Path(job.output[0])


def infer_and_save_report() -> Inference:
    result = infer(job.input.file, **job.params.options, seed=job.params.seed)
    result.save(output_directory)
    return result


save_json(output_directory / "row.json", compute_scan_row(infer_and_save_report))
