#!/usr/bin/env bash
# Installs the last commit in each supported way, and runs the demo from outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$checkout" src/uie_ros
"${PYTHON:-python3}" -m venv venv && touch venv/COLCON_IGNORE && . venv/bin/activate
export NUMBA_CACHE_DIR=$scratch/kernels

demo() {
    echo "== $1"
    "$2" demo -o "demo/$1"
}

pip install --quiet --upgrade pip build
python -m build --outdir dist src/uie_ros >/dev/null  # the wheel is built from the sdist
pip install --quiet "$(echo dist/*.whl)[ros]"
demo wheel uie
pip uninstall --quiet --yes uie_ros

pip install --quiet "uie_ros[ros] @ git+file://$checkout"
demo git uie
pip uninstall --quiet --yes uie_ros

pip install --quiet colcon-common-extensions "setuptools<80"  # later ones cannot `develop`
for mode in "" --symlink-install; do
    rm -rf build install
    python -m colcon build $mode --base-paths src >/dev/null
    (set +u && . install/setup.bash && demo "colcon$mode" install/uie_ros/lib/uie_ros/uie)
done
