# shellcheck shell=bash
# Set-up: `need GROUP...` installs what is missing and puts it on PATH.
# Libraries and compilers are installed with apt. Servers are only unpacked into the cache, because their packages
# would start services and could displace the user's Docker.

declare -A INSTALLED=(
    [build]="gcc libc6-dev make cmake ninja-build pkg-config libmicrohttpd-dev libssl-dev libjson-c-dev
        libcurl4-openssl-dev libhiredis-dev libcmocka-dev libyaml-dev libgnutls28-dev"
    [clang]="clang libclang-rt-dev"
    [lint]="shellcheck git"
    [python]="python3-pytest python3-pytest-xdist python3-yaml openssl"
    [lab]="iproute2 nftables busybox-static openssl curl procps libseccomp2 libatomic1 libyajl2 libcap2 libsystemd0"
    [guest]="mmdebstrap debian-archive-keyring qemu-system-x86 e2fsprogs git"
    [buildah]="buildah mmdebstrap debian-archive-keyring"
    [release]="git jq gcc libc6-dev"
    [shells]="zsh fish man-db"
)
declare -A UNPACKED=(
    [lab]="etcd-server containerd runc crun containernetworking-plugins"
    [promtool]="promtool|prometheus"
)
KUBERNETES=${SHARDWARDEN_KUBERNETES:-1.34.3}
declare -A CONDA=(
    [lab]="kubernetes-server=$KUBERNETES kubernetes-node=$KUBERNETES coredns=1.8.4"
    [clients]="kubernetes-client=$KUBERNETES kubernetes-helm=${SHARDWARDEN_HELM:-4.2.0}"
    [valkey]="valkey-server=9.1.0"
    [redis]="redis-server=7.0.12"
    [workflows]="actionlint=1.7.12"
    [scanner]="syft=1.44.0"
    [lint]="clang-tools=14.0.6 clang=14.0.6 ruff=0.16.9"
    [newest]="gcc json-c libmicrohttpd libhiredis libcurl openssl cmocka yaml gnutls zlib"
    [go]="go-nocgo=1.26.3"
    [applications]="nodejs=24 python=3.13 redis-py=7.4.0"
)
declare -A NPM=(
    [applications]="ioredis@6.2.0 iovalkey@0.4.0 redis@6.4.0 @valkey/valkey-glide@2.5.3"
)
MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.2-0

# A folder is named after what it holds, so a new pin gets a new folder and clones can share the cache.
unpacked_dir() { echo "$SHARDWARDEN_CACHE/debian-$1-$(cksum <<<"${UNPACKED[$1]}" | cut -d' ' -f1)"; }
conda_dir() { echo "$SHARDWARDEN_CACHE/conda-$1-$(cksum <<<"${CONDA[$1]}" | cut -d' ' -f1)"; }
npm_dir() { echo "$SHARDWARDEN_CACHE/npm-$1-$(cksum <<<"${NPM[$1]}" | cut -d' ' -f1)"; }

apt_refresh() {
    has apt-get || die "set-up needs Debian or Ubuntu; elsewhere, install the equivalents of: $*"
    [[ -z $(find "$SHARDWARDEN_CACHE" -maxdepth 1 -name apt-refreshed -mmin -60) ]] || return 0
    # One unreachable third-party source fails the update, and need not fail the installation.
    as_root apt-get update -qq >/dev/null 2>&1 || say "apt-get update reported errors; going on with the lists at hand"
    touch "$SHARDWARDEN_CACHE/apt-refreshed"
}

install_packages() { # PACKAGE...
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    apt_refresh "${missing[@]}"
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

unpack_packages() { # DIR PACKAGE[|FALLBACK]...
    local dir=$1 package
    [[ ! -e $dir/.complete ]] || return 0
    say "Unpacking ${*:2} into $dir"
    apt_refresh "${@:2}"
    rm -rf "$dir"
    mkdir -p "$dir/debs"
    cd "$dir/debs" || exit
    for package in "${@:2}"; do
        apt-get download -qq "${package%|*}" 2>/dev/null || quietly apt-get download "${package#*|}"
    done
    for package in *.deb; do dpkg -x "$package" "$dir"; done
    rm -r "$dir/debs"
    touch "$dir/.complete"
}

conda_client() {
    local own=$SHARDWARDEN_CACHE/micromamba platform=linux-64
    command -v micromamba || command -v mamba || command -v conda || {
        [[ $(uname -m) != aarch64 ]] || platform=linux-aarch64
        [[ -x $own ]] || {
            has curl || install_packages curl ca-certificates
            curl -fsSL -o "$own" "$MICROMAMBA_RELEASE/micromamba-$platform" && chmod +x "$own"
        } || die "could not download micromamba; install micromamba, mamba or conda, and run this again"
        echo "$own"
    }
}

create_environment() { # DIR SPEC...
    local client
    [[ ! -e $1/.complete ]] || return 0
    say "Fetching ${*:2} into $1"
    client=$(conda_client)
    rm -rf "$1"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$SHARDWARDEN_CACHE/mamba} \
        quietly "$client" create -qy -p "$1" --override-channels -c conda-forge "${@:2}"
    touch "$1/.complete"
}

install_modules() { # DIR PACKAGE@VERSION...
    [[ ! -e $1/.complete ]] || return 0
    say "Fetching ${*:2} into $1"
    mkdir -p "$1"
    quietly npm install --prefix "$1" --ignore-scripts --no-audit --no-fund "${@:2}"
    touch "$1/.complete"
}

# Puts the groups on PATH without installing them.
use() { # GROUP...
    local group
    for group; do
        [[ -z ${CONDA[$group]:-} ]] || PATH=$(conda_dir "$group")/bin:$PATH
        [[ -z ${UNPACKED[$group]:-} ]] || PATH=$(unpacked_dir "$group")/usr/bin:$(unpacked_dir "$group")/usr/sbin:$PATH
        [[ -z ${NPM[$group]:-} ]] || { NODE_PATH=$(npm_dir "$group")/node_modules && export NODE_PATH; }
    done
    [[ -z ${SHARDWARDEN_VALKEY_DIR:-} ]] || PATH=$SHARDWARDEN_VALKEY_DIR:$PATH
}

# shellcheck disable=SC2086 # the tables hold lists of words
need() { # GROUP...
    local group
    for group; do
        [[ -z ${INSTALLED[$group]:-} ]] || exclusively apt install_packages ${INSTALLED[$group]}
        [[ -z ${UNPACKED[$group]:-} ]] || exclusively apt unpack_packages "$(unpacked_dir "$group")" ${UNPACKED[$group]}
        [[ -z ${CONDA[$group]:-} ]] || exclusively conda create_environment "$(conda_dir "$group")" ${CONDA[$group]}
    done
    use "$@"
    for group; do
        [[ -z ${NPM[$group]:-} ]] || exclusively npm install_modules "$(npm_dir "$group")" ${NPM[$group]}
    done
}

# A folder that the user has configured keeps its generator.
configure() { # DIR CMAKE_ARG...
    need build
    quietly env CMAKE_GENERATOR=Ninja cmake -S "$ROOT" -B "$1" "${@:2}"
}

build() { # DIR [TARGET...]
    quietly cmake --build "$1" --parallel $(($(nproc) + 1)) --target "${2:-all}" "${@:3}"
}

build_program() {
    configure build
    build build shardwarden
}
