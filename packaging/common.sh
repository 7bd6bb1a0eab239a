# shellcheck shell=bash disable=SC2034
# What the packaging scripts share. A target is one of the systems that a release is built for.
set -euo pipefail
shopt -s inherit_errexit

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
third_party=$root/build/third-party
sources=$third_party/sources
jobs=${MOONSTEP_JOBS:-$(nproc)}
all_targets=(linux-x64 linux-arm64 alpine-x64 alpine-arm64 win32-x64)

# Sets the variables that describe a target. `prefix` holds its compiler, `cc`, and its libraries.
choose_target() {
    target=$1
    prefix=$third_party/$target
    case $target in
        linux-x64 | alpine-x64) cpu=x86_64 debian_architecture=amd64 conda_cpu=64 ;;
        linux-arm64 | alpine-arm64) cpu=aarch64 debian_architecture=arm64 conda_cpu=aarch64 ;;
        win32-x64) cpu=x86_64 ;;
        *)
            echo "there is no target '$target', only: ${all_targets[*]}" >&2
            exit 2
            ;;
    esac
    system=linux triplet=$cpu-linux-gnu program_ending='' module_ending=.so
    case $target in
        linux-*) label=linux-$cpu ;;
        alpine-*) label=linux-musl-$cpu ;;
        win32-*)
            label=windows-$cpu system=windows triplet=$cpu-w64-mingw32
            program_ending=.exe module_ending=.dll
            ;;
    esac
}

# once FOLDER COMMAND...: runs the command in a new FOLDER, unless it has already succeeded there.
once() {
    local folder=$1
    shift
    [[ -e $folder/.done ]] && return
    echo "making ${folder#"$root"/}" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    # As a background job it stops at its first error, which it would not do as a condition.
    (cd "$folder" && "$@") >"$folder.log" 2>&1 &
    if ! wait $!; then
        tail -n 40 "$folder.log" >&2
        exit 1
    fi
    touch "$folder/.done"
}

# apt-get, with lists of its own that add the sources and arm64. It leaves the system's alone.
private_apt() {
    local folder=$third_party/apt
    apt-get --quiet=2 -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o Acquire::Retries=3 \
        -o Acquire::Languages=none -o APT::Architectures=amd64,arm64 \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

list_debian_packages() {
    local address release key=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg
    mkdir -p lists/partial
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Component: main' |
        sort -u | while read -r address release; do
        printf '%s\n' {deb,deb-src}" [$key] $address $release main"
    done >sources.list
    private_apt update
}

# Unpacks Debian's source package into `source`.
get_source() {
    private_apt source --download-only "$@"
    dpkg-source --extract ./*.dsc source
}

# The same without Debian's patches, which tie some packages to Debian.
get_original_source() {
    private_apt source --download-only "$@"
    dpkg-source --skip-patches --extract ./*.dsc source
}

unpack_debian_packages() {
    local package
    private_apt download "$@"
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
}

# get_conda_package PLATFORM PACKAGE, into `environment`.
get_conda_package() {
    micromamba create --yes --quiet --no-deps --prefix "$PWD/environment" --platform "$1" \
        -c conda-forge "${@:2}"
}
