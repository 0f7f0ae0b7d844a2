from studies.job import make_job_rng, start_job
from studies.sensors import add_measurement_noise
from studies.storage import load_arrays, save_arrays

job = start_job()
trajectory = load_arrays(job.input.trajectory)
data = add_measurement_noise(
    trajectory["data"], float(job.wildcards.noise_level), make_job_rng(job, "noise")
)
save_arrays(job.output[0], data=data, dt=trajectory["dt"])
