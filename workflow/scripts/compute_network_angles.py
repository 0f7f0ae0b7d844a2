from echolyap import Network, covariant_vectors
from studies.angles import plan_angle_sampling, save_angle_densities
from studies.job import start_job

job = start_job()
network = Network.load(job.input.network)
vector_count, window_steps, sample_count = plan_angle_sampling(job, network.dt)
vectors = covariant_vectors(
    network, vector_count, samples=sample_count, dt=window_steps * network.dt
)
save_angle_densities(job.output[0], vectors)
