#!/bin/bash
# The second of two jobs that a stream couples: see simulation.sbatch.
#
#SBATCH --job-name=analysis
#SBATCH --ntasks=1
#SBATCH --time=70

set -eo pipefail
export WEIR_CONFIG="$PWD/two-jobs.ini"
mkdir -p images
# A step is in the file before it is on the stream, so each is drawn as soon as it is analysed.
./analysis.py | while IFS=' :' read -r _ step findings; do
    echo "step $step: $findings"
    weir plot run.weir T --step "$step" -o "$(printf 'images/T-%04d.png' "$step")"
done
