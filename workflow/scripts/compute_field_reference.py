from math import ceil

from echolyap import make_rng
from studies.fields.reference import REFERENCE_SIZES, compute_reference_spectra
from studies.fields.systems import SYSTEMS
from studies.job import start_job
from studies.storage import save_json

job = start_job()
name = job.wildcards.system
exponent_count, snapshot_count = REFERENCE_SIZES[name]
snapshot_count = ceil(snapshot_count * job.params.scale)
rng = make_rng(job.params.seed, "fields", "reference", name)
save_json(
    job.output[0], compute_reference_spectra(SYSTEMS[name], exponent_count, snapshot_count, rng)
)
