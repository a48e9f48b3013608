# shellcheck shell=bash
# Images for the lab, packed from programs on this machine. No registry is involved.

# Copies each program to DIR/usr/local/bin, with its shared libraries.
copy_programs() { # DIR PROGRAM...
    local target=$1 program libraries
    libraries=$target/usr/lib/$(uname -m)-linux-gnu
    mkdir -p "$target/usr/local/bin" "$libraries"
    for program in "${@:2}"; do
        program=$(command -v "$program") || die "cannot find a program among: ${*:2}"
        cp -L "$program" "$target/usr/local/bin/"
        ldd "$program" | awk '$3 ~ /^\// {print $3}' | xargs -r cp -Lt "$libraries"
        ldd "$program" | awk '$1 ~ /^\// {print $1}' | xargs -r cp -L --parents -t "$target"
    done
}

make_rootfs() { # DIR PROGRAM...
    mkdir -p "$1"/{bin,tmp,data,etc}
    chmod 1777 "$1"/{tmp,data}
    cp /bin/busybox "$1/bin/"
    chroot "$1" /bin/busybox --install -s /bin
    copy_programs "$@"
}

import_image() { # N ARCHIVE
    [[ $STATE/nodes/$1/${2##*/}.imported -nt $2 ]] || quietly node_ctr "$1" images import "$2"
    touch "$STATE/nodes/$1/${2##*/}.imported"
}

load_image() { # ARCHIVE
    local kept n
    kept=$STATE/images/$(cksum <"$1" | cut -d' ' -f1).tar
    cp "$1" "$kept"
    for n in $(running_nodes); do import_image "$n" "$kept"; done
}

pack_image() { # NAME DIR [ENTRYPOINT_JSON [USER]]
    local work
    work=$(mktemp -d)
    tar -C "$2" -cf "$work/layer.tar" .
    cat >"$work/config.json" <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": ${3:-null}, "User": "${4:-}"},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -c-64)"]}}
END
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
    tar -C "$work" -cf "$work/image.tar" manifest.json config.json layer.tar
    load_image "$work/image.tar"
    rm -r "$work"
}

make_base_images() {
    local work=$STATE/rootfs
    make_rootfs "$work/pause"
    pack_image lab.test/pause:1 "$work/pause" '["/bin/sleep", "infinity"]'
    make_rootfs "$work/valkey" valkey-server valkey-cli
    pack_image lab.test/valkey:9 "$work/valkey"
    make_rootfs "$work/redis" "$(conda_dir redis)"/bin/redis-{server,cli}
    pack_image lab.test/redis:7.0 "$work/redis"
    rm -r "$work"
}

# FILE is an image archive from scripts/image, or the program itself. Its checksum becomes the tag, so that a new
# build rolls out.
install_shardwarden() { # FILE [HELM_ARG...]
    local tag name
    [[ -f $1 ]] || die "$1 does not exist; build it first"
    tag=$(sha256sum <"$1" | cut -c-12)
    if [[ $1 == *.tar ]]; then
        name=$(tar -xOf "$1" manifest.json | sed -n 's/.*"RepoTags":\["\([^"]*\)".*/\1/p')
        [[ $name == */* ]] || name=docker.io/library/$name
        load_image "$1"
    else
        name=lab.test/shardwarden:$tag
        install -D "$1" "$STATE/rootfs/shardwarden"
        copy_programs "$STATE/rootfs/image" "$STATE/rootfs/shardwarden"
        pack_image "$name" "$STATE/rootfs/image" '["/usr/local/bin/shardwarden"]' 65532:65532
        rm -r "$STATE/rootfs"
    fi
    quietly inside helm upgrade --install shardwarden "$ROOT/manifests/helm/shardwarden" --namespace shardwarden \
        --create-namespace --reset-values --set image.repository="${name%:*}" --set-string image.tag="${name##*:}" \
        --set image.pullPolicy=Never --set-string podAnnotations.build="$tag" "${@:2}"
    inside kubectl --namespace shardwarden rollout status deployment/shardwarden --timeout=90s >/dev/null || {
        inside kubectl --namespace shardwarden logs --selector app.kubernetes.io/name=shardwarden --prefix >&2
        die "shardwarden did not become ready"
    }
}
