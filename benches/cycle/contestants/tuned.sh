#!/bin/sh
# Git as fast as a script gets it: all worktrees at once, parallel checkout, merges in memory.
# With KEEP set, the worktrees stay and are only reset and cleaned.
set -eu
base=$(git rev-parse HEAD)

if [ "$1" = create ]; then
    for slice in $SLICES; do
        dir=../repo.r.$slice
        if [ -d "$dir" ]; then
            (git -C "$dir" reset -q --hard "$base" && git -C "$dir" clean -qfdx) &
        else
            # Concurrent calls of `worktree add` trip over each other, so only the checkouts overlap.
            git worktree add -q --no-checkout --detach "$dir"
            git -C "$dir" -c checkout.workers="$CORES" reset -q --hard &
        fi
    done
    wait
    exit
fi

for slice in $SLICES; do
    (cd "../repo.r.$slice" && git add -A && git write-tree >"../tree.$slice") &
done
wait
tip=$base
unchanged=$(git rev-parse "HEAD^{tree}")
for slice in $SLICES; do
    read -r tree <"../tree.$slice"
    [ "$tree" != "$unchanged" ] || continue
    git diff-tree -r --name-only "$base" "$tree" >>../changed
    own=$(git commit-tree -p "$base" -m "$slice" "$tree")
    tip=$(git commit-tree -p "$tip" -m "$slice" "$(git merge-tree --write-tree "$tip" "$own")")
done
test "$tip" = "$base" || test -z "$(sort ../changed | uniq -d)"
rm -f ../changed
git merge -q --ff-only "$tip"

if [ -z "${KEEP:-}" ]; then
    for slice in $SLICES; do
        rm -rf "../repo.r.$slice" &
    done
    wait
    git worktree prune
fi
