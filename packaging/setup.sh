#!/usr/bin/env bash
# Sets PrioQ up in this checkout on Debian or Ubuntu: system packages, then .venv.
# With --tests or --build, also what those need. Running it again does only what is missing.
set -euo pipefail
cd "$(dirname "$0")/.."

qt=(libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-util1 libxcb-xkb1 libx11-xcb1 libxkbcommon-x11-0
    libegl1 libgl1 libdbus-1-3 libfontconfig1 libglib2.0-0 fonts-dejavu-core)
# Without a graphics card, Blender's Eevee and Workbench draw through Mesa.
packages=("${qt[@]}" libgl1-mesa-dri libegl-mesa0)
packages+=(libxss1)  # tells a lent computer whether anyone is using it
programs=(ffmpeg blender)
project=.
wanted=(pyproject.toml)
if [[ ${1:-} == --tests ]]; then
    packages+=(xvfb desktop-file-utils libglib2.0-bin iproute2 mount)
    programs+=(xdotool povray git strace faketime bindfs chromium)
    project='.[dev,farm,bundle]'
elif [[ ${1:-} == --build ]]; then
    project='.[farm,bundle]'
    export PIP_CONSTRAINT=$PWD/packaging/constraints.txt
    wanted+=("$PIP_CONSTRAINT")
fi
[[ $project == . ]] || packages+=(binutils patchelf xz-utils)

# The system's Python, which is built for speed and is the one that the packages below complete.
is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
python=/usr/bin/python3
is_recent "$python" || python=python3
if ! is_recent "$python"; then
    python=python3.11
    packages+=(python3.11-venv)
elif ! "$python" -c 'import ensurepip' 2>/dev/null; then
    packages+=(python3-venv)
fi

# The application takes Python's library along, which Debian packages apart from its Python.
if [[ $project != . && $(command -v "$python" || echo /usr/bin/) == /usr/bin/* ]]; then
    packages+=("lib$(basename "$(realpath -m "/usr/bin/${python##*/}")")")
fi

if ! command -v apt-get >/dev/null; then
    echo "This script is for Debian and Ubuntu. The README has the steps for other systems." >&2
    exit 1
fi

# A package may be there under a newer name that provides the old one.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr -s ' ,' '\n')
missing=()
for package in "${packages[@]}"; do
    grep -qxF "$package" <<<"$installed" || missing+=("$package")
done
for program in "${programs[@]}"; do
    command -v "$program" >/dev/null || missing+=("$program")
done
if ((${#missing[@]})); then
    echo "Installing these system packages: ${missing[*]}"
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

[[ -x .venv/bin/pip ]] || "$python" -m venv .venv
stamp=".venv/installed${1:-}"
if ! cat "${wanted[@]}" | cmp -s - "$stamp"; then
    echo "Installing PrioQ and its Python packages into .venv"
    .venv/bin/pip install --quiet --editable "$project"
    cat "${wanted[@]}" >"$stamp"
fi
