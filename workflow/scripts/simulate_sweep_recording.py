from echolyap import Map, make_rng
from echolyap.signal import find_maxima
from studies.job import start_job
from studies.sensors import SENSORS
from studies.simulation import make_system, simulate_source
from studies.storage import save_arrays

FLOW_OVERSAMPLING = 5  # sharp maxima need a higher sampling rate than that of the sensors
MAXIMA_COUNT = 400  # per point of the bifurcation diagram

job = start_job()
source, acquisition = job.params.source, job.params.acquisition
rng = make_rng(job.params.seed, "sweep", job.wildcards.value)
is_map = isinstance(make_system(source), Map)
oversampling = 1 if is_map else FLOW_OVERSAMPLING
states = simulate_source(
    source, acquisition["dt"] / oversampling, acquisition["samples"] * oversampling, rng
)
clean = SENSORS[acquisition["sensor"]](states, acquisition["at"])
# The noise level is absolute, as a sensor's is: at a fixed point the signal has zero variance.
noisy = rng.normal(clean[::oversampling], job.params.noise_std)
maxima = clean[:, 0] if is_map else find_maxima(clean[:, 0])
save_arrays(job.output[0], data=noisy, dt=acquisition["dt"], maxima=maxima[-MAXIMA_COUNT:])
