from echolyap.inference import InferenceConfig
from studies.job import start_job
from studies.scoring import load_cases, score_case
from studies.storage import load_merged_json, save_json

job = start_job()
config, baselines = InferenceConfig(), load_merged_json(job.input.peers)
cases = load_cases(job.input.truth, job.input.evidence)
scores = {name: score_case(case, config) | baselines[name] for name, case in cases.items()}
save_json(job.output[0], {"records": scores, "equations": load_merged_json(job.input.spectra)})
