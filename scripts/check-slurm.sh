#!/usr/bin/env bash
# Runs scripts/slurm.sh, a job array and srun on a real Slurm of one node, from Debian's packages, and compares each
# output with that of one process. It needs root, and the build of scripts/test.sh.
# The cluster lives in namespaces of its own, so it has only the loopback, and all its processes end with it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1:-} != --inside ]]; then
  packages=apt install_packages slurmctld slurmd slurm-client munge libpmix-dev iproute2
  exec timeout --signal KILL 600 unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, glibc tells Slurm that there is no IPv4.
export SLURM_CONF=$work/slurm.conf PATH=$build/bin:$PATH
# Open MPI must be told that the loopback will do.
export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_pml=ob1

start_cluster() {
  # The node claims what scripts/slurm.sh asks for. Its GPUs are names only.
  mkdir state spool
  for gpu in 0 1 2 3; do mknod "gpu$gpu" c 1 3; done
  echo "Name=gpu File=$work/gpu[0-3]" >gres.conf
  echo "CgroupPlugin=cgroup/v1" >cgroup.conf
  cat >slurm.conf <<CONFIGURATION
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
CONFIGURATION
  mungekey --create --keyfile munge.key
  munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
    --log-file "$work/munge.log" --seed-file "$work/munge.seed"
  slurmctld -D &>slurmctld.log &
  slurmd -D &>slurmd.log &
  wait_until "the node is idle" node_is_idle
  sinfo --version
}

node_is_idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }

fail() {
  tail -n 20 ./*.log
  echo "Failed: $1" >&2
  exit 1
}

wait_until() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "waited in vain until $1"
    sleep 0.1
  done
}

# The output NAME must hold the frames that one process makes, and its log a line that matches PATTERN.
expect() {
  local name=$1 pattern=$2
  grep -qE "$pattern" "$name.log" || fail "$name.log has no '$pattern'"
  diff --recursive alone/projections "$name/projections" || fail "$name differs from the output of one process"
  echo "$name: the same frames as from one process"
}

start_cluster
job=(simulate "$root/configs/sphere.yaml" --set scan.projections=600 --set detector.photons=1000
  --set simulation.supersampling=2 --device cpu --threads 1)
submit=(sbatch --parsable --nodes 1 --open-mode append)
phaseline "${job[@]}" -o alone --quiet

"${submit[@]}" --wait --output ranks.log "$root/scripts/slurm.sh" "${job[@]}" -o ranks || fail "the job of ranks"
expect ranks "rank 3"

for made in '[1-9][0-9]*' 0; do # The second time, each task finds its work done.
  "${submit[@]}" --wait --output array.log --array 1-7:2 --ntasks-per-node 1 --gpus-per-node 1 \
    "$root/scripts/slurm.sh" "${job[@]}" -o array || fail "the job array"
  expect array "shard +3/4 made $made of"
done

srun --ntasks 3 --mpi none phaseline "${job[@]}" -o shards &>shards.log || fail "srun without PMIx"
expect shards "shard +2/3"

srun --ntasks 3 --mpi pmix phaseline "${job[@]}" -o srun --timings &>srun.log || fail "srun with PMIx"
expect srun "rank 2"

id=$("${submit[@]}" --output cancelled.log "$root/scripts/slurm.sh" "${job[@]}" -o resumed)
wait_until "a frame is done" grep -qs 1 resumed.partial/done
scancel "$id"
wait_until "the job has ended" queue_is_empty
"${submit[@]}" --wait --output resumed.log "$root/scripts/slurm.sh" "${job[@]}" -o resumed || fail "the resumed job"
expect resumed "were done before"
