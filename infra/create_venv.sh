#!/usr/bin/env bash
# Create .venv with the Python version in .python-version, unless it has that version already.
# PYTHON, if set, names the interpreter to use.
set -euo pipefail
version=$(<.python-version)

# Print the base executable of interpreter $1 if it has the required version, the GIL and module $2.
# Running it is the only reliable check, since a pyenv shim can exist and fail.
check_interpreter() {
    "$1" -I -c "
import sys, sysconfig, $2
assert '%d.%d' % sys.version_info[:2] == '$version'
assert not sysconfig.get_config_var('Py_GIL_DISABLED')
print(sys._base_executable)" 2>/dev/null
}

find_interpreter() {
    local candidate
    while read -r candidate; do
        check_interpreter "$candidate" ensurepip </dev/null && return
    done < <(type -aP "python$version" python3 python)
    return 1
}

# uv supplies only the interpreter. It cannot install ltp-core, whose Requires-Python is invalid.
install_interpreter() {
    type -P uv >/dev/null || return
    local find=(uv python find --no-project --managed-python "$version")
    "${find[@]}" >/dev/null 2>&1 || uv python install --no-bin "$version" >&2 || return
    check_interpreter "$("${find[@]}")" ensurepip
}

exit_with_error() {
    echo "$1" >&2
    exit 1
}

check_interpreter .venv/bin/python pip >/dev/null && exit

if [[ ${PYTHON:-} ]]; then
    python=$(check_interpreter "$PYTHON" ensurepip) ||
        exit_with_error "PYTHON=$PYTHON is not Python $version with venv and the GIL. Correct or unset it."
else
    python=$(find_interpreter || install_interpreter) ||
        exit_with_error "cwsflow needs Python $version. Install python$version with its venv module, or install uv, which downloads it."
fi

if [[ -e .venv ]]; then
    echo "Replacing .venv, which is not a working environment of Python $version"
fi
echo "Creating .venv with $python"
"$python" -m venv --clear .venv
