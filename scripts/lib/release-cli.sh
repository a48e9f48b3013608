# shellcheck shell=bash
# The command line's part of scripts/release. It is the image's program with the image's libraries, so all of a
# release is one build, and the .deb installs on any Debian or Ubuntu.

SUMMARY="Inspect and operate Valkey that shardwarden keeps"
DESCRIPTION="Shows what each Valkey cluster would survive, checks manifests offline,
hands a primary's role over without losing a write, and rebuilds a member."

# As under /usr/local. It has no links, which krew refuses to unpack.
lay_out_command_line() { # DIR
    local name program=$1/bin/shardwarden share=$1/share
    mkdir -p "$1"/{bin,lib/shardwarden} "$share"/{man/man1,doc/shardwarden} \
        "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
    find "$WORK/root" -type f \( -name '*.so*' -o -path '*/bin/shardwarden' \) -not -path "$WORK/root/var/*" \
        -exec cp -t "$1/lib/shardwarden" {} +
    mv "$1"/lib/shardwarden/{ld-linux*,ld.so}
    cp -R "$WORK/root/usr/share/doc" "$share/doc/shardwarden/libraries"
    cp -R "$WORK/root/usr/share/common-licenses" "$share/doc/shardwarden/libraries/"
    for name in "$WORK"/root/var/lib/dpkg/status.d/*; do
        cp "$name" "$share/doc/shardwarden/libraries/${name##*/}/status"
    done

    quietly gcc -static -Os -s -Wall -Wextra -o "$program" "$ROOT/packaging/launcher.c"
    for name in kubectl-shardwarden kubectl_complete-shardwarden; do cp "$program" "$1/bin/$name"; done
    "$program" manual | gzip -9n >"$share/man/man1/shardwarden.1.gz"
    "$program" completion bash >"$share/bash-completion/completions/shardwarden"
    "$program" completion zsh >"$share/zsh/site-functions/_shardwarden"
    "$program" completion fish >"$share/fish/vendor_completions.d/shardwarden.fish"
}

krew_manifest() { # NAME
    cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: shardwarden
spec:
  version: v$VERSION${HOMEPAGE:+
  homepage: $HOMEPAGE}
  shortDescription: $SUMMARY
  description: |
    ${DESCRIPTION//$'\n'/$'\n'    }
  platforms:
    - selector:
        matchLabels: {os: linux, arch: $ARCH}
      uri: "$URL$1.tar.gz"
      sha256: "$(sha256sum <"$FILES/$1.tar.gz" | cut -c-64)"
      files:
        - {from: "$1/*", to: .}
      bin: bin/shardwarden
END
}

make_deb() { # DIR
    local tree=$WORK/deb
    mkdir -p "$tree/DEBIAN"
    cp -R "$1" "$tree/usr"
    mv "$tree"/usr/share/zsh/{site-functions,vendor-completions}
    (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$tree/DEBIAN/md5sums"
    cat >"$tree/DEBIAN/control" <<END
Package: shardwarden
Version: $VERSION
Architecture: $ARCH
Maintainer: $MAINTAINER
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Section: admin
Priority: optional${HOMEPAGE:+
Homepage: $HOMEPAGE}
Description: $SUMMARY
 ${DESCRIPTION//$'\n'/$'\n' }
END
    # Ubuntu's default, zstd, is unknown to the dpkg of Debian 11.
    quietly dpkg-deb --root-owner-group -Zxz --build "$tree" "$FILES/shardwarden_${VERSION}_$ARCH.deb"
}

make_command_line() {
    local name=shardwarden-$VERSION-linux-$ARCH
    say "Packing the command line"
    lay_out_command_line "$WORK/$name"
    tar -C "$WORK" --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner -c "$name" |
        gzip -n >"$FILES/$name.tar.gz"
    krew_manifest "$name" >"$FILES/krew.yaml"
    make_deb "$WORK/$name"
}
