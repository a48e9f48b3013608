# shellcheck shell=bash
# A Debian 13 in the cache, with a copy of the checkout. It runs under chroot, or boots in QEMU with no network.

GUEST=$SHARDWARDEN_CACHE/debian-13
GUEST_CHECKOUT=/shardwarden
GUEST_MINUTES=60

bootstrap_guest() {
    [[ ! -e $GUEST/.complete ]] || return 0
    say "Bootstrapping Debian 13 in $GUEST"
    rm -rf "$GUEST"
    quietly mmdebstrap --variant=apt --include=linux-image-amd64,systemd-sysv,udev,kmod,git trixie "$GUEST"
    touch "$GUEST/.complete"
}

# The guest installs its packages itself, as a newcomer's machine would. What conda-forge has for each GROUP is the
# same on both, and is linked in.
make_guest() { # GROUP...
    local group dir
    need guest "$@"
    exclusively guest bootstrap_guest
    mkdir -p "$GUEST$SHARDWARDEN_CACHE"
    for group; do
        dir=$(conda_dir "$group")
        [[ -e $GUEST$dir ]] || cp -al "$dir" "$GUEST$dir"
    done
    git ls-files -z --cached --others --exclude-standard | tar --null -cT - --ignore-failed-read -f "$GUEST/checkout.tar"
    mkdir -p "$GUEST$GUEST_CHECKOUT"
    find "$GUEST$GUEST_CHECKOUT" -mindepth 1 -maxdepth 1 ! -name 'build*' -exec rm -rf {} +
    tar -C "$GUEST$GUEST_CHECKOUT" --no-same-owner -xf "$GUEST/checkout.tar"
    git init -q "$GUEST$GUEST_CHECKOUT"
}

in_guest() { # CMD...
    cp -L /etc/resolv.conf /etc/hosts "$GUEST/etc/"
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --pid --fork --kill-child --mount-proc="$GUEST/proc" \
        sh -c 'mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"' "$GUEST" \
        env -iC $GUEST_CHECKOUT HOME=/root PATH=/usr/bin SHARDWARDEN_CACHE="$SHARDWARDEN_CACHE" "$@"
}

# Runs SCRIPT as a service of the guest's systemd, which then powers off. Fails unless SCRIPT succeeded.
boot_guest() ( # SCRIPT
    work=$(mktemp -d "$SHARDWARDEN_CACHE/boot.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cat >"$GUEST/etc/systemd/system/test.service" <<END
[Unit]
Requires=basic.target
After=basic.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
WorkingDirectory=$GUEST_CHECKOUT
Environment=HOME=/root "SHARDWARDEN_CACHE=$SHARDWARDEN_CACHE" SHARDWARDEN_PATIENCE=10
ExecStart=$GUEST_CHECKOUT/$1
ExecStart=echo The guest has passed.
StandardOutput=tty
END
    quietly mke2fs -q -t ext4 -d "$GUEST" "$work/disk" 20G
    # Emulated AVX is slower than none, and a second core spins whenever the host has stopped the first.
    timeout --foreground ${GUEST_MINUTES}m qemu-system-x86_64 -accel tcg -cpu Westmere -smp 1 -m 6G -nic none -no-reboot \
        -display none -monitor none -serial stdio -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
        -kernel "$GUEST/vmlinuz" -initrd "$GUEST/initrd.img" \
        -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off cgroup_no_v1=all systemd.unit=test.service" \
        </dev/null | tee "$work/console"
    grep -q 'The guest has passed' "$work/console" || die "$1 failed in the guest"
)
