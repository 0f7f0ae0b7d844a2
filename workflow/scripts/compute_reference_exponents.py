from echolyap.lyapunov import compute_exponents
from studies.job import make_job_rng, start_job
from studies.simulation import make_solver
from studies.storage import save_arrays

# Four exponents determine the Kaplan-Yorke dimension, at half the cost of the full spectrum.
FIXED_STEP_EXPONENT_COUNT = 4

job = start_job()
source = job.params.source
exponent_count = source["exponents"]
if job.wildcards.scheme != "default":
    source = source | {"step": float(job.wildcards.scheme.removeprefix("step"))}
    exponent_count = min(FIXED_STEP_EXPONENT_COUNT, exponent_count)
solver = make_solver(source, exponent_count, make_job_rng(job, "target", job.wildcards.run))
duration = float(job.wildcards.test_length) * source["lyapunov_time"]
run = compute_exponents(solver, duration, source["window"], source["transient"])
save_arrays(job.output[0], **vars(run))
