import pandas as pd

from studies.esn import train_paper_esn
from studies.job import start_job
from studies.storage import load_arrays, save_text

job = start_job()
recording = load_arrays(job.input.recording)
report = train_paper_esn(job, recording["data"], recording["dt"]).training
assert report
save_text(job.output[0], pd.DataFrame(report.history).to_csv(index=False))
