"""The bubblewrap command line for one run.

The outer bubblewrap builds the sandbox's file system and namespaces. Where the kernel and bubblewrap allow it, an
inner one then lays an overlay over the cached tree, with its writes on the outer one's sized tmpfs; otherwise the
tree is copied into a sized tmpfs.
"""

import os
from pathlib import Path

from patchdiff import home
from patchdiff.limits import MIB
from review.policy import Policy
from review.verify.sandbox.trees import NOBODY
from review.verify.sandbox.workspace import Surroundings

OWN = "/.patchdiff"
OUT = f"{OWN}/scratch/out"
GIVEN = f"{OWN}/input/given"
HOME = "/home/sandbox"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# /etc also holds credentials, such as those of package indexes, so only these parts of it are shown.
SYSTEM_FILES = (
    "alternatives ld.so.cache localtime timezone mime.types services protocols os-release fonts terminfo "
    "ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust/extracted python3* java-*"
)
NETWORK_FILES = ("hosts", "resolv.conf", "nsswitch.conf")

# $1 says to copy the tree. The exit status and whatever was left in OUT leave as a tar archive on standard output.
ENTRY = f"""
mkdir {OUT} || exit
[ -z "$1" ] || cp -RP {OWN}/tree/. . || exit
[ ! -s {OWN}/input/stale ] || xargs -0 rm -f -- < {OWN}/input/stale || exit
if [ -s {OWN}/input/emptied ]; then
    xargs -0 -I% rm -rf -- %/__pycache__ < {OWN}/input/emptied
    xargs -0 rmdir -p -- < {OWN}/input/emptied 2> /dev/null
fi
cp -RP {OWN}/input/fresh/. . || exit
/bin/sh {GIVEN}/command >&2
status=$?
rm -f {OUT}/status; echo $status > {OUT}/status
exec /bin/tar -C {OUT} -cf - .
"""
# The kernel counts an account's processes by user namespace, and all of root's runs have one account. Without a
# namespace each, one that forks without end would leave none for the others.
COUNTED_APART = 'if /usr/bin/unshare -c true 2> /dev/null; then exec /usr/bin/unshare -c "$@"; fi; exec "$@"'


def sandbox_command(bwrap: Path, surroundings: Surroundings, tree: Path, inputs: Path, *, overlay: bool) -> list[str]:
    root, policy = surroundings.root, surroundings.policy
    sources = {place: place for place in surroundings.places if place.is_relative_to(root)} | surroundings.stand_ins
    inside = _outermost(list(sources))
    outer = [str(bwrap), *_namespaces(policy), *_system(inputs, policy), *_outside(surroundings)]
    outer += [*_read_only([tree], at=f"{OWN}/tree"), *_read_only([inputs], at=f"{OWN}/input")]
    outer += [*_tmpfs(f"{OWN}/scratch", policy), *_tmpfs(str(root), policy)]
    for folder in sorted({folder for place in inside for folder in place.parents if root in folder.parents}):
        outer += ["--perms", "0777", "--dir", str(folder)]
    outer += [word for place in inside for word in _read_only([sources[place]], at=str(place))]
    for folder in surroundings.writable:
        outer += ["--dir", str(folder.parent), "--bind", str(folder), str(folder)]
    inner = []
    if overlay:
        outer += ["--ro-bind", str(bwrap), f"{OWN}/bwrap", *_read_only([_own_libraries(bwrap)], at=f"{OWN}/lib")]
        upper, work = f"{OWN}/scratch/upper", f"{OWN}/scratch/work"
        inner = ["/bin/sh", "-c", f'mkdir {upper} {work} && LD_LIBRARY_PATH={OWN}/lib exec "$@"', "sh"]
        inner += [f"{OWN}/bwrap", "--unshare-user", "--disable-userns", "--unsetenv", "LD_LIBRARY_PATH"]
        inner += ["--dev-bind", "/", "/", "--overlay-src", f"{OWN}/tree", "--overlay", upper, work, str(root)]
        inner += [*_read_only(inside), "--chdir", str(root), "--"]
    elif os.geteuid() == 0:
        inner = ["/bin/sh", "-c", COUNTED_APART, "sh"]
    outer += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(root), "--"]
    entry = ["/bin/sh", "-c", ENTRY, "sh", "" if overlay else "copy"]
    return [*outer, *_leave_root(), *inner, *_kernel_limits(policy), *entry]


def _own_libraries(bwrap: Path) -> Path:
    """conda-forge's bubblewrap finds libcap beside itself; a system's finds it anyway."""
    prefix = bwrap.parent.parent
    return prefix / "lib" if (prefix / "conda-meta").is_dir() else home.folder("cache", "empty")


def _namespaces(policy: Policy) -> list[str]:
    options = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += [] if policy.network else ["--unshare-net"]
    options += ["--hostname", "sandbox", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.geteuid() != 0:
        return ["--unshare-user", *options]
    # Kept only until `_leave_root` has used them.
    return [*options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP"]


def _leave_root() -> list[str]:
    """Root ignores the process limit and may write to parts of /proc."""
    if os.geteuid() != 0:
        return []
    account = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["/usr/bin/setpriv", *account, "--inh-caps=-all", "--bounding-set=-all", "--no-new-privs", "--"]


def _kernel_limits(policy: Policy) -> list[str]:
    # The data limit, not the address space: Node and Go reserve far more addresses than they use.
    sizes = [f"--data={policy.memory_mb * MIB}", f"--fsize={policy.file_mb * MIB}", "--core=0"]
    times = f"--cpu={policy.cpu_seconds}:{policy.cpu_seconds + 1}"
    return ["/usr/bin/prlimit", *sizes, times, f"--nproc={policy.processes}", "--"]


def _tmpfs(path: str, policy: Policy) -> list[str]:
    return ["--perms", "0777", "--size", str(policy.disk_mb * MIB), "--tmpfs", path]


def _read_only(places: list[Path], at: str = "") -> list[str]:
    options = []
    for place in places:
        # The folders that bubblewrap makes on its own for a mount are closed to the sandbox's account.
        options += ["--dir", str(Path(at or place).parent), "--ro-bind", str(place), at or str(place)]
    return options


def _system(inputs: Path, policy: Policy) -> list[str]:
    options = []
    for folder in map(Path, SYSTEM_FOLDERS):
        if folder.is_symlink():
            options += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.is_dir():
            options += _read_only([folder])
    options += _read_only([path for name in SYSTEM_FILES.split() for path in Path("/etc").glob(name) if path.exists()])
    shared = [name for name in NETWORK_FILES if policy.network and Path("/etc", name).exists()]
    options += _read_only([Path("/etc", name) for name in shared])
    for name in ETC_FILES.keys() - shared:
        options += _read_only([inputs / name], at=f"/etc/{name}")
    options += ["--proc", "/proc", "--dev", "/dev"]
    return options + [word for path in ("/tmp", "/var/tmp", "/dev/shm", HOME) for word in _tmpfs(path, policy)]


_UID, _GID = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
ETC_FILES = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nsandbox:x:{_UID}:{_GID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\nsandbox:x:{_GID}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}


def _outermost(places: list[Path]) -> list[Path]:
    kept: list[Path] = []
    for place in sorted(set(places)):
        if not kept or not place.is_relative_to(kept[-1]):
            kept.append(place)
    return kept


def _outside(surroundings: Surroundings) -> list[str]:
    """The interpreter and the dependencies outside the repository, with our own state hidden if it lies among them."""
    root, system = surroundings.root, [Path(folder) for folder in SYSTEM_FOLDERS]
    visible = _outermost([*system, *surroundings.places])
    options = _read_only([place for place in visible if place not in system and not place.is_relative_to(root)])
    for link, destination in surroundings.links.items():
        if not any(link.is_relative_to(place) for place in [*visible, root]):
            options += ["--dir", str(link.parent), "--symlink", str(destination), str(link)]
    for secret in (home.home(), home.socket_folder()):
        for place in visible:
            if secret.is_relative_to(place.resolve()) and secret.exists() and not place.is_relative_to(root):
                options += ["--size", "65536", "--tmpfs", str(place / secret.relative_to(place.resolve()))]
    return options
