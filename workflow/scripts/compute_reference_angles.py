from echolyap.lyapunov import compute_covariant_vectors, compute_exponents
from studies.angles import plan_angle_sampling, save_angle_densities
from studies.job import make_job_rng, start_job
from studies.simulation import make_solver

job = start_job()
source = job.params.source
vector_count, window_steps, sample_count = plan_angle_sampling(job, source["dt"])
solver = make_solver(source, vector_count, make_job_rng(job, "angles"))
compute_exponents(solver, source["transient"], source["window"], 0)  # discards the transient
save_angle_densities(job.output[0], compute_covariant_vectors(solver, window_steps, sample_count))
