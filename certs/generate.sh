#!/usr/bin/env bash
# Make a serving certificate for HOST... in FOLDER, signed by the CA there, which is made first if there is none.
#
#   certs/generate.sh FOLDER HOST...
set -euo pipefail
if (($# < 2)); then
  echo "usage: $0 FOLDER HOST..." >&2
  exit 2
fi
umask 077
mkdir -p "$1"
cd "$1"
shift

names=
for host; do
  if [[ $host =~ ^[0-9.]+$ || $host == *:* ]]; then names+=,IP:$host; else names+=,DNS:$host; fi
done

new=(openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256)
if [[ ! -e ca.key ]]; then
  "${new[@]}" -days 3650 -subj "/CN=volwarden CA" -keyout ca.key -out ca.crt -addext keyUsage=critical,keyCertSign
fi
"${new[@]}" -days 365 -subj /CN=volwarden -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
  -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth -addext "subjectAltName=${names#,}"
echo "Wrote tls.crt and tls.key, valid for a year and signed by ca.crt, in $PWD"
