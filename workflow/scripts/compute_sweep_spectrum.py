from echolyap import sweep
from studies.job import start_job
from studies.simulation import make_system
from studies.storage import save_json

MAX_EXPONENT_COUNT = 3  # as many as the bifurcation figure shows

job = start_job()
result = sweep(
    make_system(job.params.source),
    {job.wildcards.parameter: [float(job.wildcards.value)]},
    min(MAX_EXPONENT_COUNT, job.params.source["exponents"]),
    tolerance=job.params.tolerance,
    seed=job.params.seed,
)
save_json(job.output[0], result.points[0].to_dict())
