#!/bin/bash
# usage: reuse.sh BUILD COMPILER ARGUMENT...
# A compiler launcher that copies each of Tessera's objects from BUILD, as a warm cache would.
build=$1
shift
[[ $* =~ -MF\ ([^ ]+)\ -o\ ([^ ]+) ]] && dependencies=${BASH_REMATCH[1]} object=${BASH_REMATCH[2]}
[[ $object == _deps/tessera-build/* ]] || exec "$@"
echo "$object: ${*: -1}" > "$dependencies"
if [[ $object == *.pch ]]; then touch "$object"; else cp "$build/${object#_deps/tessera-build/}" "$object"; fi
