from echolyap import infer
from studies.job import start_job
from studies.storage import load_arrays, save_json

job = start_job()
recording = load_arrays(job.input.recording)
result = infer(recording["data"], recording["dt"], seed=job.params.seed)
save_json(job.output[0], result.to_dict())
