# shellcheck shell=bash
# The lab's nodes: configuration, power, partitions and disks. Node N is 10.90.0.1N, and its pods are 10.20N.0.0/16.

ZONES=(zone-c zone-a zone-b)
POD_CIDR=10.192.0.0/11
FREE_VOLUMES=40

nodes() { ls "$STATE/nodes"; }
running_nodes() { for n in $(nodes); do if is_running "node$n"; then echo "$n"; fi; done; }
node_ctr() { ctr -a "$STATE/nodes/$1/containerd.sock" -n k8s.io "${@:2}"; }
on_node() { ip netns exec "$NETNS.$1" "${@:2}"; }

configure_node() { # N
    local dir=$STATE/nodes/$1
    mkdir -p "$dir"/{cni,lib,log}
    cat >"$dir/cni/10-lab.conflist" <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp", "ipam":
  {"type": "host-local", "subnet": "10.20$1.0.0/16", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
    cat >"$dir/containerd.toml" <<END
version = 2
grpc.address = "$dir/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = { bin_dir = "$(unpacked_dir lab)/usr/lib/cni", conf_dir = "$dir/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.BinaryName = "$(<"$STATE/runtime")"
END
    cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {x509: {clientCAFile: $STATE/ca.crt}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
resolvConf: ""
clusterDomain: cluster.local
clusterDNS: [$CONTROL_IP]
volumePluginDir: /run/flex
nodeLeaseDurationSeconds: 16
# The Events of starting containers would be a good part of the API server's work.
eventRecordQPS: 1
eventBurst: 2
END
    is_older_than 1.32 || cat >>"$dir/kubelet.yaml" <<END
failCgroupV1: false
# Tests kill one container many times in a row, and the usual back-off grows to five minutes.
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
END
}

wire_node() { # N
    ip netns add "$NETNS.$1"
    ip -n "$NETNS" -batch - <<END
link add node$1 type veth peer name eth0 address 02:00:00:00:00:1$1 netns $NETNS.$1
link set node$1 master br0 up
route replace 10.20$1.0.0/16 via 10.90.0.1$1
END
    ip -n "$NETNS.$1" -batch - <<END
link set lo up
addr add 10.90.0.1$1/24 dev eth0
link set eth0 up
route add default via $CONTROL_IP
END
    on_node "$1" sysctl -qw net.ipv4.ip_forward=1
}

# Shows this node another value than the machine's, which stays as it is.
shadow_sysctl() { # PATH VALUE
    echo "$2" >"/run/${1//\//_}"
    [[ ! -e /proc/sys/$1 ]] || mount --bind "/run/${1//\//_}" "/proc/sys/$1"
}

# The parent that waits for the node has to stay out of its cgroup: a v2 cgroup with a process cannot delegate.
enter_node() { # N
    join_cgroup "node$1"
    # Merely covered, the machine's cgroup mounts would still be listed, and runc would try to use them.
    umount --lazy /sys
    mount -t sysfs sysfs /sys
    exec unshare --cgroup "$ROOT/scripts/lab" boot-node "$1"
}

# Runs as PID 1 of the node's own namespaces.
boot_node() { # N
    local dir=$STATE/nodes/$1 tunable archive gates=()
    hostname "node$1"
    mount --make-rshared /
    mount -t tmpfs tmpfs /run
    mount --bind "$dir/lib" /var/lib
    mount --bind "$dir/log" /var/log
    # The kubelet insists on these values.
    for tunable in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        shadow_sysctl "${tunable%=*}" "${tunable#*=}"
    done
    shadow_sysctl kernel/random/boot_id "$(</proc/sys/kernel/random/uuid)"
    mount_node_cgroups
    containerd -c "$dir/containerd.toml" &
    await 60 containerd node_ctr "$1" version
    for archive in "$STATE"/images/*.tar; do import_image "$1" "$archive"; done
    kubelet --config="$dir/kubelet.yaml" --kubeconfig="$KUBECONFIG" --node-ip="10.90.0.1$1" \
        --node-labels="topology.kubernetes.io/zone=${ZONES[$1 % 3]}" --housekeeping-interval=60s &
    ! is_older_than 1.31 || gates=(--feature-gates=NFTablesProxyMode=true)
    kube-proxy --kubeconfig="$KUBECONFIG" --proxy-mode=nftables "${gates[@]}" --cluster-cidr="$POD_CIDR" \
        --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 &
    wait
}

start_node() { # N
    has_stopped "node$1" || return 0
    configure_node "$1"
    wire_node "$1"
    start_daemon "node$1" nsenter --net="/run/netns/$NETNS.$1" \
        unshare --pid --fork --kill-child --mount-proc --uts --ipc "$ROOT/scripts/lab" enter-node "$1"
}

# The cable goes first, or the dying processes would say goodbye with a FIN. The network namespace goes too, or its
# orphaned sockets would send that FIN after the next boot.
stop_node() { # N
    ip -n "$NETNS" link del "node$1" 2>/dev/null || true
    stop_daemon "node$1"
    await 60 "end of the pods on node$1" remove_cgroups "node$1"
    ip netns del "$NETNS.$1" 2>/dev/null || true
}

remove_node() { # N
    stop_node "$1"
    inside kubectl delete node,pv -l "kubernetes.io/hostname=node$1" --wait=false >/dev/null
    rm -rf "$STATE/nodes/$1"
}

# Silently drops what a node exchanges with all others, or what a pod exchanges with all but its own kubelet.
partition() { # N | POD_IP
    local table=cut_${1//./_}
    if [[ $1 != *.* ]]; then
        on_node "$1" nft "table inet $table {
            chain in { type filter hook prerouting priority -400; iifname eth0 drop; }
            chain out { type filter hook postrouting priority -400; oifname eth0 drop; }
        }"
    else
        on_node "${1:5:1}" nft "table inet $table {
            chain through { type filter hook forward priority -400; ip saddr $1 drop; ip daddr $1 drop; }
        }"
    fi
}

reconnect() { # N | POD_IP
    local n=$1 table=cut_${1//./_}
    [[ $1 != *.* ]] || n=${1:5:1}
    has_stopped "node$n" || on_node "$n" nft "add table inet $table; delete table inet $table"
}

# Local disks for claims. Each is used once, and survives its pod and a power cycle of its node.
describe_volumes() {
    local n free disk
    echo '{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "kubernetes.io/no-provisioner",
      "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
      "metadata": {"name": "local", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}'
    for n in $(nodes); do
        free=$(inside kubectl get pv -l "kubernetes.io/hostname=node$n" 2>/dev/null | grep -c Available || true)
        mkdir -p "$STATE/nodes/$n/lib/disks"
        for (( ; free < FREE_VOLUMES; free++)); do
            disk=$RANDOM$RANDOM
            mkdir -m 777 "$STATE/nodes/$n/lib/disks/$disk"
            cat <<END
{"apiVersion": "v1", "kind": "PersistentVolume",
 "metadata": {"name": "node$n-$disk", "labels": {"kubernetes.io/hostname": "node$n"}}, "spec": {
  "storageClassName": "local", "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
  "local": {"path": "/var/lib/disks/$disk"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [
    {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node$n"]}]}]}}}}
END
        done
    done
}

add_volumes() { describe_volumes | inside kubectl apply --server-side --validate=false -f - >/dev/null; }
