#!/usr/bin/env bash
# Makes samples/ anew. The samples are committed, so that the tests need none of these compilers:
# nvcc 13.0, hipcc 5.2, and clang-offload-bundler 15 and 22.
# tests/e2e/test_inspect.py has their figures.
set -euo pipefail
cd "$(dirname -- "$0")"
mkdir -p samples

both=(-gencode 'arch=compute_80,code=[sm_80,compute_80]' -gencode 'arch=compute_90a,code=sm_90a')
nvcc -fatbin "${both[@]}" -Xfatbin -compress-all --compress-mode=size kernels.cu -o samples/zstd.fatbin
nvcc -fatbin "${both[@]}" -Xfatbin -compress-all --compress-mode=speed kernels.cu -o samples/lz4.fatbin
nvcc -fatbin -gencode 'arch=compute_100f,code=[sm_100f,compute_100f]' --no-compress kernels.cu \
  -o samples/plain.fatbin
nvcc -fatbin -gencode 'arch=compute_90,code=[sm_90,compute_90,lto_90]' -rdc=true kernels.cu \
  -o samples/unlinked.fatbin
nvcc -fatbin -gencode 'arch=compute_75,code=sm_75' --compress-mode=size -Xfatbin -compress-all \
  kernels.cu -o samples/embedded.fatbin
nvcc -cubin -arch=sm_90a kernels.cu -o samples/sm_90a.cubin

HIP_PLATFORM=amd hipcc --genco --offload-arch=gfx90a:xnack- --offload-arch=gfx1030 -O1 \
  -x hip kernels.cu -o samples/plain.bundle
HIP_PLATFORM=amd hipcc --genco --offload-arch=gfx906 -mcode-object-version=3 -O1 -x hip kernels.cu \
  -o samples/version_3.bundle
clang-offload-bundler-15 --unbundle --type=o --targets=hip-amdgcn-amd-amdhsa--gfx906 \
  --input=samples/version_3.bundle --output=samples/version_3.co
rm samples/version_3.bundle
target=hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
clang-offload-bundler-15 --unbundle --type=o --targets=$target --input=samples/plain.bundle \
  --output=samples/gfx90a.co
for version in 2 3; do
  COMPRESSED_BUNDLE_FORMAT_VERSION=$version clang-offload-bundler-22 --compress --type=o \
    --targets=host-x86_64-unknown-linux-gnu,$target --input=/dev/null --input=samples/gfx90a.co \
    --output="samples/zstd_$version.bundle"
done
chmod a-x samples/*
