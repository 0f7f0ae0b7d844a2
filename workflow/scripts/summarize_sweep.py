from studies.job import start_job
from studies.storage import load_arrays, load_json, save_json

job = start_job()
points = [
    {
        "value": value,
        "equations": load_json(job.input.spectra[index]),
        "data": load_json(job.input.inferences[index]),
        "maxima": load_arrays(job.input.recordings[index])["maxima"],
    }
    for index, value in enumerate(job.params.parameter_values)
]
save_json(job.output[0], {"parameter": job.params.parameter, "points": points})
