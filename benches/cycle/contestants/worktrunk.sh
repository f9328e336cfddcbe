#!/bin/sh
# worktrunk, which deletes in the background.
set -eu
for slice in $SLICES; do
    dir=../repo.r.$slice
    if [ "$1" = create ]; then
        # Concurrent creations sometimes fail on each other's half-written records.
        (wt switch --create "r.$slice" --no-cd --yes || wt switch "r.$slice" --no-cd --yes) &
    elif [ -n "$(git -C "$dir" status --porcelain)" ]; then
        wt -C "$dir" merge main --yes
    else
        wt remove "r.$slice" --yes
    fi
done
wait
