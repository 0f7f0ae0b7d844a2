from echolyap import Network
from studies.closed_loop import compute_network_spectrum
from studies.job import start_job
from studies.storage import save_arrays

job = start_job()
network = Network.load(job.input.network)
result = compute_network_spectrum(network, job.params.source, float(job.wildcards.test_length))
arrays = vars(result.run) | {"unreliable": ~result.reliable}
if network.basis:  # `train_esn` reduces a system of very many variables to POD modes
    arrays["samples"] = network.basis.reconstruct(arrays["samples"])
save_arrays(job.output[0], **arrays)
