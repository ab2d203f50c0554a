#!/bin/sh
# Installs whichever of PostgreSQL, Redis and PgBouncer is missing, with apt or
# Homebrew. Tests that kill or freeze a server need them even beside Docker.
# With --clients, it also installs a browser.
set -eu

# installed looks where the Go code in this directory looks.
installed() {
	command -v "$1" >/dev/null && return
	for dir in /usr/sbin /usr/lib/postgresql/*/bin \
		/opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin /home/linuxbrew/.linuxbrew/opt/postgresql*/bin; do
		[ -x "$dir/$1" ] && return
	done
	return 1
}

debian='' homebrew=''
installed postgres || debian="$debian postgresql" homebrew="$homebrew postgresql@17"
installed redis-server || debian="$debian redis-server" homebrew="$homebrew redis"
installed pgbouncer || debian="$debian pgbouncer" homebrew="$homebrew pgbouncer"
if [ "${1:-}" = --clients ]; then
	installed chromium || installed chromium-browser || installed google-chrome || [ -d '/Applications/Google Chrome.app' ] ||
		debian="$debian chromium" homebrew="$homebrew google-chrome"
fi
[ -n "$debian" ] || exit 0

# The package lists are split into words on purpose.
# shellcheck disable=SC2086
if command -v apt-get >/dev/null; then
	echo "The tests need programs that are missing. Installing with apt:$debian"
	sudo=''
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $debian
elif command -v brew >/dev/null; then
	echo "The tests need programs that are missing. Installing with Homebrew:$homebrew"
	brew install $homebrew
else
	echo "Found neither apt nor Homebrew. Install these, put them on PATH and try again:$debian" >&2
	exit 1
fi
