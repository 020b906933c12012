#!/usr/bin/env bash
# What a launched machine does: `install`, then `head` or `worker`. Its settings are in ~/.arcsweep.env.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

if [ "$1" = install ]; then
    sudo apt-get update -qq
    sudo apt-get install -y -qq python3-venv tmux
    "$root/run" pip install --quiet --editable "${root}[server]" google-api-python-client google-cloud-storage
    line="set -a; source ~/.arcsweep.env; set +a; source $root/.venv/bin/activate"
    grep -qxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
    exit
fi

# The launcher runs this in a login shell, so Ray's processes and jobs inherit the settings.
export RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
address=${RAY_HEAD_IP:-$(hostname -I | cut -d ' ' -f 1)} # The private one.
export MLFLOW_TRACKING_URI=http://$address:5000
ulimit -n "$(ulimit -Hn)"
ray stop
if [ "$1" = head ]; then
    # It has a tmux server of its own, because `ray attach --tmux` joins any session of the default one.
    tmux -L mlflow has-session 2>/dev/null || tmux -L mlflow new-session -d mlflow server --host "$address"
    ray start --head --port 6379 --autoscaling-config ~/ray_bootstrap_config.yaml
else
    ray start --address "$address:6379"
fi
