import time
from fnmatch import fnmatch
from typing import Any

from echolyap import InputError, spectrum
from studies.dysts_flows import TIME_LIMIT, list_flow_names, load_flow
from studies.job import start_job
from studies.storage import save_json

job = start_job()
names = [
    name
    for name in list_flow_names()
    if any(fnmatch(f"flows/{name}", pattern) for pattern in job.params.patterns)
]
spectra: dict[str, Any] = {}
for name in names[int(job.wildcards.batch) :: job.params.batch_count]:
    flow, dt = load_flow(name)
    start_time = time.process_time()
    try:
        result = spectrum(flow, seed=job.params.seed, max_work=TIME_LIMIT)
    except InputError as error:
        spectra[name] = {"refusal": str(error)}
    else:
        spectra[name] = {
            "exponents": result.exponents,
            "errors": result.errors,
            "duration": result.duration,
            "notes": result.remarks,
            "dt": dt,
            "seconds": time.process_time() - start_time,
        }
save_json(job.output[0], spectra)
