# A killed run resumes by itself. Snakemake's lock files would outlive it, so the workflow takes
# a lock from the operating system instead.
rerun-incomplete: true
nolock: true
show-failed-logs: true
