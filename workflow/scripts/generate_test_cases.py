from echolyap import make_rng
from studies.comparison import load_pooled_spectrum
from studies.job import start_job
from studies.scoreboard_cases import generate_cases
from studies.sensor_cases import generate_chaotic_cases, generate_signal_cases
from studies.storage import save_arrays, save_json

job = start_job()
seed, batch, spec = job.params.seed, job.wildcards.batch, job.params.spec
if "subjects" in spec:
    cases = {
        subject: generate_cases(subject, make_rng(seed, "scoreboard", subject))
        for subject in spec["subjects"]
    }
elif "source" in spec:
    exponents = load_pooled_spectrum(job.input.reference)["exponents"]
    cases = {batch: generate_chaotic_cases(batch, exponents, seed, **spec)}
else:
    cases = {batch: generate_signal_cases(batch, seed, **spec)}

samples, truth = {}, {}
for subject, subject_cases in cases.items():
    for index, case in enumerate(subject_cases):
        samples[f"{subject}/{index}"] = case.samples
        truth[f"{subject}/{index}"] = {
            "group": case.group,
            "right": case.expected_verdict,
            "exponents": case.exponents,
            "dimension": case.dimension,
            "is_map": case.is_map,
            "half": job.wildcards.suite,
        }
save_arrays(job.output.records, **samples)
save_json(job.output.truth, truth)
