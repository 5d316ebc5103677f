#!/bin/sh
# The first of two jobs that a stream couples. Either may start first: see two-jobs.ini.
#
#   sbatch simulation.sbatch && sbatch analysis.sbatch
#
#SBATCH --job-name=heat
#SBATCH --ntasks=2
#SBATCH --time=70

export WEIR_CONFIG="$PWD/two-jobs.ini"
srun ./heat 128 20 50 0.2
