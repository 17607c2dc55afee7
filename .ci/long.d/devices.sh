#!/bin/bash
# The shaders on Debian's lavapipe and on conda-forge's, which also has cooperative matrices.
# MESA_PREFIX names a folder that holds the latter; otherwise micromamba installs it.
set -euo pipefail
cd "$(dirname "$0")/../.."

mesa=${MESA_PREFIX:-$PWD/target/mesa}
[[ -d $mesa ]] || micromamba create --yes --quiet --prefix "$mesa" -c conda-forge mesa-lavapipe
scribal() { cargo run --release --quiet -- "$@" --device llvmpipe; }
export SCRIBAL_REQUIRE_ADAPTER=1 VK_ICD_FILENAMES

for prefix in /usr "$mesa"; do
    VK_ICD_FILENAMES=$(echo "$prefix"/share/vulkan/icd.d/lvp_icd*.json)
    echo "== devices: $VK_ICD_FILENAMES"
    scribal check
    cargo test --release --lib compute::gpu -- --include-ignored
done

echo "== devices: cooperative matrices"
SCRIBAL_COOPERATIVE=1 scribal bench nearest --size small | grep cooperative
SCRIBAL_COOPERATIVE=1 scribal check
