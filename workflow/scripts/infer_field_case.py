import time

from echolyap import InputError, infer, make_rng
from studies.fields.cases import CASES, observe_record
from studies.job import start_job
from studies.storage import load_arrays, save_json

job = start_job()
name, simulation = job.wildcards.case, load_arrays(job.input.states)
results = []
for index, states in enumerate(simulation["states"]):
    rng = make_rng(job.params.seed, "fields", "noise", name, index)
    snapshots = observe_record(CASES[name], states, rng)
    start_time = time.perf_counter()
    try:
        result = infer(snapshots, simulation["dt"]).to_dict()
    except InputError as error:
        result = {"verdict": "refused", "reasons": [str(error)], "exponents": [], "intervals": []}
    results.append(result | {"seconds": time.perf_counter() - start_time})
save_json(job.output[0], results)
