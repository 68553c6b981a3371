# Needs JAX's CUDA build on the nodes: pip install "jax[cuda12]"
# paleosweep scan data.zarr --out run.zarr --cluster gpu.yaml --jobs 2
jobqueue:
  slurm:
    cores: 8
    memory: 32GB
    walltime: "00:30:00"
    name: paleosweep
    # queue: gpu

    # A job runs one worker for each GPU that it asks for. On PBS, use resource-spec: select=1:ncpus=8:ngpus=2
    job-extra-directives: ["--gres=gpu:2"]
