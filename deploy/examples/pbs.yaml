# paleosweep cluster check pbs.yaml
# paleosweep scan data.zarr --out run.zarr --cluster pbs.yaml --jobs 50
# The settings explained in slurm.yaml apply here too.
jobqueue:
  pbs:
    cores: 8
    memory: 12GB
    walltime: "00:30:00"
    name: paleosweep

    # queue: workq
    # account: my-project

    # PBS Pro and OpenPBS need nothing more. Torque has its own syntax, to which the memory is added:
    # resource-spec: nodes=1:ppn=8
