#!/bin/sh
# A whole run with each command once: a worktree for each slice, $CORES at a time, and then all
# tests on the merged result. `../setup`, `../verify` and `../verify.SLICE` are the commands.
# With FLOOR set, all share one worktree and one install, which no run can do with less than.
set -eu

if [ "$1" = slice ]; then
    cd "../repo.r.${FLOOR:-$2}"
    if [ -z "${FLOOR:-}" ]; then
        sh ../setup
        echo 1 >>"$2.txt" && git add "$2.txt" && git commit -qm "$2"
    fi
    exec sh "../verify.$2"
fi

for slice in all $([ -n "${FLOOR:-}" ] || echo "$SLICES"); do
    git worktree add -q -b "$slice" "../repo.r.$slice"
done
if [ -n "${FLOOR:-}" ]; then
    (cd ../repo.r.all && sh ../setup)
    cp ../verify ../verify.all
    echo "all $SLICES" | xargs -n 1 -P "$CORES" sh "$0" slice
    exit
fi
echo "$SLICES" | xargs -n 1 -P "$CORES" sh "$0" slice
(cd ../repo.r.all && echo "$SLICES" | xargs git merge -q --no-edit && sh ../setup && sh ../verify)
git merge -q --ff-only all
for slice in all $SLICES; do
    rm -rf "../repo.r.$slice" &
done
wait
git worktree prune
