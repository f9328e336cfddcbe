#!/bin/sh
# Git as one would type it, one worktree after another.
set -eu
for slice in $SLICES; do
    dir=../repo.r.$slice
    if [ "$1" = create ]; then
        git worktree add -q -b "$slice" "$dir"
        continue
    fi
    if [ -n "$(git -C "$dir" status --porcelain)" ]; then
        git -C "$dir" add -A
        git -C "$dir" commit -qm "$slice"
        git diff --name-only "main...$slice" >>../changed
        git merge -q --no-edit "$slice"
    fi
    git worktree remove "$dir"
    git branch -qD "$slice"
done
test "$1" = create || test -z "$(sort ../changed | uniq -d)"
rm -f ../changed
