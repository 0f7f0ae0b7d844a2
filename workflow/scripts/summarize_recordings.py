from pathlib import Path

from echolyap.inference import Scan
from studies.job import start_job
from studies.storage import load_json, save_json

job = start_job()
rows = []
for name, entry in job.params.entries.items():
    directory = job.input.get(name)
    origin = {"file": entry["path"], "path": entry["path"], "at": entry["at"], "folder": directory}
    rows.append(origin | load_json(f"{directory}/row.json"))
scan = Scan.from_runs(job.params.parameter, rows, job.params.notes)
scan.save(Path(job.output.summary).parent)
save_json(job.output.summary, {"recordings": scan.rows, "remarks": scan.remarks})
