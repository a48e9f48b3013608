# shellcheck shell=bash
# Each node has a cgroup of its own, and sees it as the root. So its kubelet watches its own pods alone.

is_cgroup_v2() { [[ -e $STATE/cgroup-v2 ]]; }

delegate_controllers() { # DIR
    sed 's/[^ ]\+/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"
}

make_v1_cgroup() { # DIR
    local file
    mkdir -p "$1"
    # A new cpuset is empty, and takes no process.
    for file in cpuset.cpus cpuset.mems; do [[ ! -e $1/$file ]] || cat "$1/../$file" >"$1/$file"; done
}

# Writes a line of "CONTROLLERS DIR" to $STATE/cgroups for each hierarchy.
make_lab_cgroups() {
    local controllers path
    if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
        # A v2 cgroup with processes cannot delegate, which rules out the caller's own.
        touch "$STATE/cgroup-v2"
        echo "unified /sys/fs/cgroup/$NETNS" >"$STATE/cgroups"
        mkdir -p "/sys/fs/cgroup/$NETNS"
        delegate_controllers /sys/fs/cgroup
        delegate_controllers "/sys/fs/cgroup/$NETNS"
        favour_cgroup "/sys/fs/cgroup/$NETNS"
        return
    fi
    while IFS=: read -r _ controllers path; do
        [[ $controllers =~ ^[a-z_,]+$ && -d /sys/fs/cgroup/$controllers ]] || continue
        # Below the caller's cgroup, pods stay under its limits.
        make_v1_cgroup "/sys/fs/cgroup/$controllers${path%/}/$NETNS"
        favour_cgroup "/sys/fs/cgroup/$controllers${path%/}/$NETNS"
        echo "$controllers /sys/fs/cgroup/$controllers${path%/}/$NETNS"
    done </proc/self/cgroup >"$STATE/cgroups"
}

join_cgroup() { # SUBDIR
    local dir
    while read -r _ dir; do
        if is_cgroup_v2; then mkdir -p "$dir/$1"; else make_v1_cgroup "$dir/$1"; fi
        echo $BASHPID >"$dir/$1/cgroup.procs"
    done <"$STATE/cgroups"
}

# A group gets the share of one busy thread by default, and a starved Valkey looks dead to its peers.
favour_cgroup() { # DIR
    [[ ! -e $1/cpu.shares ]] || echo 16384 >"$1/cpu.shares"
    [[ ! -e $1/cpu.weight ]] || echo 1600 >"$1/cpu.weight"
}

mount_node_cgroups() {
    local controllers controller
    mount -t tmpfs tmpfs /sys/fs/cgroup
    if is_cgroup_v2; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mkdir /sys/fs/cgroup/{init,k8s.io}
        echo $$ >/sys/fs/cgroup/init/cgroup.procs
        delegate_controllers /sys/fs/cgroup
        favour_cgroup /sys/fs/cgroup/k8s.io
        return
    fi
    while read -r controllers _; do
        mkdir "/sys/fs/cgroup/$controllers"
        mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
        [[ $controllers != *,* ]] || for controller in ${controllers//,/ }; do
            ln -s "$controllers" "/sys/fs/cgroup/$controller"
        done
    done <"$STATE/cgroups"
    mkdir /sys/fs/cgroup/cpu/k8s.io
    favour_cgroup /sys/fs/cgroup/cpu/k8s.io
}

# Fails while a process is left in them.
remove_cgroups() { # SUBDIR
    local dir
    while read -r _ dir; do
        [[ ! -d $dir/$1 ]] || find "$dir/$1" -depth -type d -exec rmdir {} + || return
    done <"$STATE/cgroups"
}
