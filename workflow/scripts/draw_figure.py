from importlib import import_module

from echolyap.plotting import save_figure, use_journal_style
from studies.job import start_job
from studies.storage import load_json

job = start_job()
module = import_module(f"studies.figures.{job.wildcards.figure}")
with use_journal_style():
    figure = module.draw_figure(load_json(job.input.summary))
save_figure(figure, job.output)
