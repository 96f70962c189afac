#!/bin/sh
# Builds a Python for Linux on aarch64 in the folder $1, from Debian's packages and PyPI's wheels.
# $1/python runs it under qemu-user, and so do the processes that it starts. It needs no root.
set -eu

command -v qemu-aarch64 > /dev/null || { echo "needs qemu-user: apt install qemu-user" >&2; exit 1; }
mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial" "$1/root"
home=$(realpath "$1")
root=$home/root
touch "$home/apt/status"

apt_for_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o Dir::State="$home/apt" -o Dir::State::status="$home/apt/status" \
        -o Dir::Cache="$home/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}
apt_for_arm64 update
apt_for_arm64 install --download-only --no-install-recommends --yes python3 libstdc++6
for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"

version=$(readlink "$root/usr/bin/python3" | sed s/python//)
"${PIP:-pip}" install --quiet --disable-pip-version-check --upgrade --only-binary=:all: \
    --platform=manylinux_2_28_aarch64 --platform=manylinux_2_27_aarch64 \
    --platform=manylinux2014_aarch64 --python-version="$version" \
    --target="$root/usr/lib/python3/dist-packages" '.[run]' pytest lit filecheck hypothesis
# The tests are of the checkout.
rm -r "$root/usr/lib/python3/dist-packages/sparse_opt"
echo "$PWD" > "$root/usr/lib/python3/dist-packages/checkout.pth"

cat > "$home/python" << END
#!/bin/sh
PYTHONHOME="$root/usr" exec qemu-aarch64 -L "$root" -cpu "\${QEMU_CPU:-neoverse-n1}" -0 "\$0" \\
    "$root/usr/bin/python3" "\$@"
END
chmod +x "$home/python"
