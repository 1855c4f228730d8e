"""Linux: new namespaces, and an empty root into which only what is needed is mounted."""

from functools import cache
from pathlib import Path

from athlete.workspace.sandbox.layout import Layout

PROGRAM = "bwrap"
REMEDY = (
    "Install bubblewrap (apt, dnf or pacman). It needs unprivileged user namespaces, "
    "which Ubuntu 24.04 and Docker restrict: the guide to permissions says how to allow them."
)

_SYSTEM = ("usr", "bin", "sbin", "lib*", "nix/store", "sys/devices/system/cpu")
# Not all of /etc: root owns the shadow file and the host's keys, and needs no capability for them.
_ETC = """
    alternatives ld.so.c* passwd group nsswitch.conf hosts resolv.conf services protocols localtime
    os-release mime.types gitconfig fonts python3* java* perl R texmf ImageMagick* libreoffice
    maven/m2.conf maven/logging ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates
    crypto-policies pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
"""
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent")


def arguments(layout: Layout) -> list[str]:
    words = [*_ISOLATION, *["--share-net"] * layout.network, *_system(), "--tmpfs", "/tmp"]
    sealed = [] if Path("/") in layout.modes else ["/"]
    for path, mode in layout.rules:
        name = str(path)
        if path == layout.folder and layout.pinned:
            # A mount point cannot be renamed, even once it is covered. Covering these keeps the
            # workspace one file system, so that files can still be moved in and out of them.
            words += ["--bind", name, name]
            words += [word for it in layout.pinned for word in ("--bind", str(it), str(it))]
        if mode != "hide":
            words += ["--bind" if mode == "write" else "--ro-bind-try", name, name]
        elif path.is_dir():
            words += ["--perms", "0111", "--tmpfs", name]
            sealed.append(name)
        else:
            words += ["--ro-bind", "/dev/null", name]  # devices cannot be opened on such a mount
    words += ["--proc", "/proc", "--dev", "/dev"]
    words += [word for name in sealed for word in ("--remount-ro", name)]
    return [*words, "--chdir", str(layout.folder), "--"]


@cache
def _system() -> list[str]:
    words = []
    for pattern in (*_SYSTEM, *(f"etc/{it}" for it in _ETC.split())):
        for path in Path("/").glob(pattern):
            if path.is_symlink() and len(path.parts) == 2:  # /bin, where /usr is merged
                words += ["--symlink", str(path.readlink()), str(path)]
            else:
                words += ["--ro-bind-try", str(path), str(path)]
    return words
