#!/usr/bin/env bash
# Runs the driver itself as a job, for sites that limit what runs on login nodes. With paleosweep on your PATH:
#
#     sbatch driver.sbatch scan data.zarr --out run.zarr --cluster slurm.yaml --jobs 50
#
# The nodes must be allowed to submit jobs. If this job is requeued, or submitted again, the run resumes.

#SBATCH --job-name=paleosweep-driver
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=12:00:00
#SBATCH --requeue
# A minute before the time limit, tell the driver to cancel its jobs.
#SBATCH --signal=B:TERM@60

exec paleosweep "$@"
