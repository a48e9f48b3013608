"""Three servers, each beside a Sentinel, set up with the care of the charts that offer them."""

from harness import Replication

DOWN_AFTER_MS = 5000

# Each pod announces the address of a Service of its own, so that the Sentinels know it again after a restart.
COMMON = """
set -- $ADDRESSES; first=$1; shift ${POD_NAME##*-}; me=$1
ask() { timeout 1 valkey-cli -h "$1" -p 26379 sentinel get-master-addr-by-name cache 2>/dev/null | grep -m1 '^[0-9]'; }
primary() { for address in $ADDRESSES; do ask $address && return; done; echo $first; }
"""
# Without a log, a primary that came straight back would be empty and would wipe its replicas.
SERVER = """
if [ $APPEND_ONLY = no ] && [ -e started ]; then while [ "$(primary)" = $me ]; do sleep 0.2; done; fi
touch started
leader=$(primary)
[ $leader = $me ] && set -- || set -- --replicaof $leader 6379
exec valkey-server /etc/valkey/valkey.conf --appendonly $APPEND_ONLY --replica-announce-ip $me "$@"
"""
SENTINEL = f"""
cat >sentinel.conf <<END
protected-mode no
sentinel myid $(echo $POD_NAME | sha1sum | cut -c-40)
sentinel announce-ip $me
sentinel monitor cache $(primary) 6379 2
sentinel down-after-milliseconds cache {DOWN_AFTER_MS}
sentinel failover-timeout cache 15000
END
exec valkey-sentinel sentinel.conf
"""
# A primary that is told to stop pauses its writers and has itself replaced. Both of the pod's containers stay until
# every Sentinel knows that.
STAY = """
is_named() { for address in $ADDRESSES; do [ "$(ask $address)" != $me ] || return 0; done; false; }
for _ in $(seq 100); do is_named || break; sleep 0.2; done
"""
HAND_OVER = f"""
[ "$(ask 127.0.0.1)" = $me ] || exit 0
valkey-cli client pause 22000 write
valkey-cli -p 26379 sentinel failover cache
{STAY}
"""


def shell(script):
    return ["sh", "-c", COMMON + script]


class Sentinels(Replication):
    """It does not opt in to shardwarden. `values` are the example chart's, from which it takes its pods."""

    def __init__(self, namespace, image, **values):
        super().__init__(namespace, "cache", selector="app.kubernetes.io/instance=cache")
        namespace.clusters.append(self)
        self.addresses = [self._make_service(f"cache-{ordinal}") for ordinal in range(3)]
        objects = namespace.render(shards=1, replicas=2, mode="replication", shardwarden=False, image=image, **values)
        workload = objects["StatefulSet"]["spec"]
        spec = workload["template"]["spec"]
        apart = {"labelSelector": workload["selector"], "topologyKey": "kubernetes.io/hostname"}
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
        [server] = spec["containers"]
        server["env"].append({"name": "ADDRESSES", "value": " ".join(self.addresses)})
        sentinel = server | {"name": "sentinel", "ports": [], "command": shell(SENTINEL)}
        sentinel["lifecycle"] = {"preStop": {"exec": {"command": shell(STAY)}}}
        server["command"] = shell(SERVER)
        server["lifecycle"] = {"preStop": {"exec": {"command": shell(HAND_OVER)}}}
        ready = "valkey-cli info replication | grep -qE 'role:master|master_link_status:up'"
        server["readinessProbe"] = {"exec": {"command": ["sh", "-c", ready]}, "periodSeconds": 2, "timeoutSeconds": 2}
        # Time for the Sentinels to meet a new pod before a rollout takes the next.
        workload["minReadySeconds"] = 5
        spec["containers"].append(sentinel)
        namespace.apply(list(objects.values()))

    def _make_service(self, pod):
        spec = {
            "selector": {"statefulset.kubernetes.io/pod-name": pod},
            "publishNotReadyAddresses": True,
            "ports": [{"name": "valkey", "port": 6379}, {"name": "sentinel", "port": 26379}],
        }
        return self.namespace.create("services", {"metadata": {"name": pod}, "spec": spec})["spec"]["clusterIP"]

    def assert_healthy(self):
        """Both replicas are linked, and each Sentinel knows them, the primary and the other two."""
        roles = self.topology()
        assert len(roles.replicas) == 2 and all(replica.is_linked for replica in roles.replicas), roles
        address = self.addresses[int(roles.primary.name[-1])]
        for member in roles.members:
            with self.connect(member.ip, port=26379) as sentinel:
                assert f"status=ok,address={address}:6379,slaves=2,sentinels=3" in sentinel.call("INFO", "sentinel")
                replicas = [
                    dict(zip(r[::2], r[1::2], strict=True)) for r in sentinel.call("SENTINEL", "REPLICAS", "cache")
                ]
                assert all((r["flags"], r["master-link-status"]) == ("slave", "ok") for r in replicas), replicas
        return roles

    def missing_keys(self, without=()):
        with self.connect(self.topology(without).primary.ip) as primary:
            values = primary.call("MGET", *self.written)
        return [key for key, value in zip(self.written, values, strict=True) if value != self.written[key]]
