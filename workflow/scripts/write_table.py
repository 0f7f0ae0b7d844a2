from importlib import import_module

from studies.job import start_job
from studies.storage import load_json, save_text

job = start_job()
module = import_module(f"studies.tables.{job.wildcards.study}")
save_text(job.output[0], module.format_summary(load_json(job.input.summary)))
