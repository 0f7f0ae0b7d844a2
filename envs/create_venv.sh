#!/bin/sh
# Usage: create_venv.sh VERSION DIRECTORY [INTERPRETER]
# Make DIRECTORY a virtual environment of Python VERSION, unless it is one already.
set -eu
version=$1 directory=$2
shift 2

has_version() {
    [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$version" ]
}

# pip is installed last, so its absence marks an interrupted creation.
if has_version "$directory/bin/python" && [ -e "$directory/bin/pip" ]; then
    exit 0
fi
if [ $# -eq 0 ]; then
    set -- "python$version" python3 python "$(uv python find --system "$version" 2>/dev/null || true)"
fi
for interpreter in "$@"; do
    if has_version "$interpreter"; then
        # An interpreter inside DIRECTORY would be deleted by --clear, so use its base installation.
        base=$("$interpreter" -c 'import sys; print(sys._base_executable)')
        exec "$base" -m venv --clear "$directory"
    fi
done
echo "Python $version was not found: install it, for example with \`uv python install $version\`, or name it with \`make PYTHON=/path/to/python\`." >&2
exit 1
