#!/usr/bin/env bash
# Usage: deploy/release.sh VERSION OS/ARCH...
#
# Writes an archive for each platform, and their checksums, to dist/VERSION.
set -euo pipefail
shopt -s nullglob nocaseglob
cd "$(dirname "$0")/.."

version=${1-}
if [[ $# -lt 2 || ! $version =~ ^[0-9A-Za-z][0-9A-Za-z.+-]*$ ]]; then
	echo "Give a version and at least one platform, as in: make release VERSION=v1.2.3 PLATFORMS=linux/amd64" >&2
	exit 2
fi
shift

dist=$PWD/dist/$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"

# copy_licences FOLDER gathers the notices that must travel with the linked modules.
copy_licences() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' . | sort -u |
		while read -r module source; do
			mkdir -p "$1/$module"
			for file in "$source"/{LICEN[CS]E,COPYING,NOTICE}*; do
				install -m 644 "$file" "$1/$module"
			done
		done
}

for platform; do
	export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
	name=voucherd_${version}_${GOOS}_$GOARCH
	echo "Building $name"
	go build -trimpath -ldflags "-s -w -X $(go list -m)/internal/app.version=$version" -o "$work/$name/" .
	cp LICENSE schema.graphql "$work/$name"
	copy_licences "$work/$name/licences"
	if [[ $GOOS == windows ]]; then
		(cd "$work" && zip -qr - "$name") >"$dist/$name.zip"
	else
		tar -C "$work" --owner=0 --group=0 -czf "$dist/$name.tar.gz" "$name"
	fi
done

cd "$dist"
shasum -a 256 voucherd_* | tee checksums.txt
