#!/bin/sh
# The whole workflow in one job: the simulation is a step of it, and the rest runs on its first node.
#
#   sbatch one-job.sbatch              # a new run
#   sbatch one-job.sbatch --resume     # go on after a failure, or the job's time limit
#
#SBATCH --job-name=heat
#SBATCH --ntasks=4
#SBATCH --time=10

exec weir run heat.cfg "$@"
