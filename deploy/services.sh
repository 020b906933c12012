#!/usr/bin/env bash
# Runs PostgreSQL and S3-compatible storage without containers, until Ctrl-C.
#
#     deploy/services.sh FOLDER [ADDRESS]
#
# FOLDER keeps their data, and the file `env` with their addresses and new secrets. ADDRESS is 127.0.0.1 by default.
# Unless they are on the path, micromamba installs them from conda-forge. With no FOLDER, that is all that happens.
set -euo pipefail
programs=${XDG_CACHE_HOME:-$HOME/.cache}/arcsweep/services
PATH=$PATH:$programs/bin
if ! type initdb weed docker-compose &>/dev/null; then
    micromamba create --quiet --yes --prefix "$programs" -c conda-forge postgresql seaweedfs docker-compose >&2
fi
[ $# -gt 0 ] || exit 0

umask 077
mkdir -p "$1/s3"
cd "$1"
address=${2:-127.0.0.1}
secret() { python3 -c 'import secrets; print(secrets.token_hex(24))'; }
[ -f secrets ] || printf 'PGPASSWORD=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$(secret)" "$(secret)" >secrets
cat secrets - >env <<END
AWS_ACCESS_KEY_ID=arcsweep
AWS_DEFAULT_REGION=us-east-1
AWS_ENDPOINT_URL=http://$address:8333
ARCSWEEP_STORAGE=s3://arcsweep/sweeps
MLFLOW_ARTIFACTS_DESTINATION=s3://arcsweep/artifacts
MLFLOW_BACKEND_STORE_URI=postgresql+psycopg2://mlflow@$address/postgres
END
set -a
source ./env

user=()
[ "$(id -u)" != 0 ] || user=(unshare --map-user=65534 --map-group=65534) # PostgreSQL refuses to be root.
if [ ! -d postgres ]; then
    echo "$PGPASSWORD" >password
    "${user[@]}" initdb --pgdata postgres --username mlflow --pwfile password --auth scram-sha-256 --encoding utf8 >&2
    rm password
fi
trap 'kill -INT $(jobs -p); wait' EXIT
"${user[@]}" postgres -D postgres -h "$address" -k "" 2>postgres.log &
inner=$address # The keys guard only the S3 port, so SeaweedFS's others stay on loopback.
[[ $inner == 127.* ]] || inner=127.0.0.1
weed server -dir=s3 -s3 -ip="$inner" -s3.ip.bind="$address" -volume.max=0 -master.volumeSizeLimitMB=128 \
    -volume.preStopSeconds=0 2>s3.log &
until pg_isready --quiet --host "$address" && (: <"/dev/tcp/$address/8333") 2>/dev/null; do
    if [ "$(jobs -pr | wc -l)" -lt 2 ]; then
        echo "A service would not start. See the logs in $PWD." >&2
        exit 1
    fi
    sleep 0.5
done
echo "Ready. Use them with: set -a; source $PWD/env"
wait -n
