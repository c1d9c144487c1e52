# Sourced by start and test, with $root set: finds a Python that is new enough, and lets it do the set-up.
# To choose another, make .venv with it first.
prepare() {
    # Distributions build Python with profile-guided optimisation. pyenv does not, and its builds are much slower.
    system=$(/usr/bin/python3 -I -c 'import ensurepip, sys; print(sys.executable)' 2> /dev/null) || system=
    for python in "$root/.venv/bin/python" $system python3 python3.13 python3.12 python3.11 python3.14; do
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
            "$python" -I "$root/scripts/prepare.py" "$@"
            return
        fi
    done
    echo "PatchDIFF needs Python 3.11 or later. Install it, and start again." >&2
    return 1
}
