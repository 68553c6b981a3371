# paleosweep cluster check slurm.yaml
# paleosweep scan data.zarr --out run.zarr --cluster slurm.yaml --jobs 50
jobqueue:
  slurm:
    # Each job runs one single-threaded worker per core, as long as each has 1 GB.
    cores: 8
    memory: 12GB
    # Workers leave shortly before this, and their jobs are replaced. Short jobs tend to start sooner.
    walltime: "00:30:00"
    name: paleosweep

    # queue: compute
    # account: my-project
    # job-extra-directives: ["--qos=normal"]

    # The network on which the nodes can reach the machine where you run paleosweep.
    # interface: ib0
    # If that machine's interface has another name than the nodes':
    # scheduler-options: {interface: eth0}

    # Jobs use the Python that runs paleosweep. If it needs modules, load them here.
    # job-script-prologue: ["module load python/3.11"]

    # Keep the jobs' logs. By default they are deleted with the run's keys.
    # log-directory: logs
