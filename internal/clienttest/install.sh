#!/bin/sh
# Fetches the npm packages that this directory's tests need, unless they are there.
# It needs Node.js 26.
set -eu
cd "$(dirname "$0")/../.."

example=examples/apollo
if ! cmp -s $example/package-lock.json $example/node_modules/installed-from; then
	echo "Installing the packages of $example with npm."
	(cd $example && npm ci --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error)
	cp $example/package-lock.json $example/node_modules/installed-from
fi

# The CDN serves npm's packages as they are, so these can stand in for it.
grep -o 'cdn.jsdelivr.net/npm/[^/]*' internal/httpserver/graphiql.html | cut -d/ -f3 | sort -u | while read -r package; do
	folder=.tools/cdn/npm/$package
	[ -d "$folder" ] && continue
	echo "Fetching $package with npm, for the test of GraphiQL."
	mkdir -p "$folder.part"
	(cd "$folder.part" && archive=$(npm pack --silent "$package") && tar -xzf "$archive" --strip-components=1 && rm "$archive")
	mv "$folder.part" "$folder"
done
