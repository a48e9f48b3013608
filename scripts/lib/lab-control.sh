# shellcheck shell=bash
# The lab's daemons, its network and its control plane.

CONTROL_IP=10.90.0.1

inside() { ip netns exec "$NETNS" "$@"; }
is_older_than() { dpkg --compare-versions "$KUBERNETES" lt "$1"; }

# A process id together with its start time, so that a reused id is never mistaken for ours.
identity() { awk '$3 != "Z" {print $1, $22}' "/proc/$1/stat" 2>/dev/null; }
is_running() { [[ -s $STATE/pid/$1 && $(identity "$(cut -d' ' -f1 "$STATE/pid/$1")") == "$(<"$STATE/pid/$1")" ]]; }
has_stopped() { ! is_running "$1"; }

# The daemons are Go programs that share few cores: idle threads that spin, and frequent collections, cost the most.
start_daemon() { # LABEL CMD...
    (
        join_cgroup control
        GOGC=400 GOMAXPROCS=1 exec setsid "${@:2}"
    ) </dev/null >>"$STATE/log/$1.log" 2>&1 &
    identity $! >"$STATE/pid/$1"
}

stop_daemon() { # LABEL
    if is_running "$1"; then kill -KILL "$(cut -d' ' -f1 "$STATE/pid/$1")"; fi
    await 30 "exit of $1" has_stopped "$1"
    rm -f "$STATE/pid/$1"
}

start_control_daemon() { start_daemon "$1" ip netns exec "$NETNS" "${@:2}"; }

make_network() {
    ip netns add "$NETNS"
    ip -n "$NETNS" -batch - <<END
link set lo up
link add br0 address 02:00:00:00:00:01 type bridge
addr add $CONTROL_IP/24 dev br0
link set br0 up
END
    inside sysctl -qw net.ipv4.ip_forward=1
}

issue_certificate() { # NAME SUBJECT [ALT_NAMES]
    local signed=()
    [[ $1 == ca ]] || signed=(-CA "$STATE/ca.crt" -CAkey "$STATE/ca.key" -addext basicConstraints=CA:FALSE
        -addext "subjectAltName=$3")
    quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" \
        -keyout "$STATE/$1.key" -out "$STATE/$1.crt" "${signed[@]}"
}

make_credentials() {
    issue_certificate ca /CN=lab-ca
    issue_certificate api /CN=apiserver "IP:$CONTROL_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
    issue_certificate admin /O=system:masters/CN=admin DNS:admin
    quietly openssl ecparam -genkey -name prime256v1 -noout -out "$STATE/accounts.key"
    install -m 600 /dev/stdin "$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
clusters:
  - name: lab
    cluster:
      server: https://$CONTROL_IP:6443
      certificate-authority-data: $(base64 -w0 "$STATE/ca.crt")
users:
  - name: admin
    user:
      client-certificate-data: $(base64 -w0 "$STATE/admin.crt")
      client-key-data: $(base64 -w0 "$STATE/admin.key")
END
    # Webhooks that ask for a client certificate get one that the lab's CA signed.
    cat >"$STATE/webhook.conf" <<END
{"apiVersion": "v1", "kind": "Config",
 "users": [{"name": "*", "user": {"client-certificate": "$STATE/api.crt", "client-key": "$STATE/api.key"}}]}
END
    local hooks='{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration",
        "kubeConfigFile": "'$STATE/webhook.conf'"}'
    cat >"$STATE/admission.json" <<END
{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [
  {"name": "MutatingAdmissionWebhook", "configuration": $hooks},
  {"name": "ValidatingAdmissionWebhook", "configuration": $hooks}]}
END
}

start_api_server() {
    # Aggregator routing sends webhook calls straight to pod addresses, so the control plane needs no kube-proxy.
    is_running apiserver || start_control_daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
        --advertise-address=$CONTROL_IP --service-cluster-ip-range=10.96.0.0/16 \
        --tls-cert-file="$STATE/api.crt" --tls-private-key-file="$STATE/api.key" --client-ca-file="$STATE/ca.crt" \
        --service-account-key-file="$STATE/accounts.key" --service-account-signing-key-file="$STATE/accounts.key" \
        --service-account-issuer=https://kubernetes.default.svc --authorization-mode=RBAC \
        --kubelet-client-certificate="$STATE/admin.crt" --kubelet-client-key="$STATE/admin.key" \
        --admission-control-config-file="$STATE/admission.json" --enable-priority-and-fairness=false \
        --kubelet-preferred-address-types=InternalIP --enable-aggregator-routing --allow-privileged
    await 180 "API server (see $STATE/log)" inside curl -fsm 5 --cacert "$STATE/ca.crt" https://$CONTROL_IP:6443/readyz
}

start_control_plane() {
    local controllers='*,-endpointslice-mirroring-controller'
    # Before 1.34 the API server finds a webhook's pods through Endpoints.
    is_older_than 1.34 || controllers+=,-endpoints-controller
    make_credentials
    start_control_daemon etcd etcd --data-dir="$STATE/etcd" --unsafe-no-fsync
    start_api_server
    start_control_daemon scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
    # A silent node turns NotReady after 20 s instead of the usual 50 s, which tests would spend waiting.
    start_control_daemon controllers kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false \
        --secure-port=0 --root-ca-file="$STATE/ca.crt" --service-account-private-key-file="$STATE/accounts.key" \
        --use-service-account-credentials --flex-volume-plugin-dir="$STATE/flex" --kube-api-qps=100 \
        --kube-api-burst=200 --node-monitor-grace-period=20s --node-monitor-period=2s \
        --controllers="$controllers"
    cat >"$STATE/Corefile" <<END
.:53 {
    bind $CONTROL_IP
    kubernetes cluster.local in-addr.arpa {
        kubeconfig $KUBECONFIG lab
    }
}
END
    start_control_daemon dns coredns -conf "$STATE/Corefile"
}
