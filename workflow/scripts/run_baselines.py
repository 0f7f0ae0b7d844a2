from echolyap import make_rng
from studies.baselines import estimate_rosenstein_exponent, run_zero_one_test
from studies.job import start_job
from studies.storage import load_arrays, load_json, save_json

job = start_job()
truths = load_json(job.input.truth)
results = {}
for name, samples in load_arrays(job.input.records).items():
    series = samples.reshape(len(samples), -1)[:, 0]  # both methods are univariate
    results[name] = {"zero_one": run_zero_one_test(series, make_rng(job.params.seed, name))}
    truth = truths[name]
    if truth["right"] == "chaotic":
        results[name]["nolds"] = estimate_rosenstein_exponent(
            series[: job.params.nolds_sample_count], truth["exponents"][0], truth["is_map"]
        )
save_json(job.output[0], results)
