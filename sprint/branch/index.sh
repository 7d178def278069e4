# shellcheck shell=sh
# Changes the user's index in several steps, which their own git commands see as one.
#
# It takes git's lock on the index, runs a job on a copy, and puts the copy in place if the job
# succeeds. Files that a failed job wrote stay. It finishes even if the runner is killed.
# index.py runs this text, after defining `git` and these variables:
: "${job:?}" "${git_dir:?}" "${GIT_INDEX_FILE:?}" "${our_lock:?}" "${busy:?}" "${killed:?}"

trap : HUP INT PIPE TERM
PATH=$PATH:/usr/bin:/bin
index=$git_dir/index

# Takes the lock, unless a landing that was cut short has left ours.
lock() {
    if [ -s "$index.lock" ] && grep -qsxF "$our_lock" "$index.lock"; then
        return
    fi
    # A rebase lets go of the lock between its steps, and would stop if it found ours.
    for name in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
        [ ! -e "$git_dir/$name" ] || exit "$busy"
    done
    set -C
    true > "$index.lock" || exit "$busy"
    echo "$our_lock" >> "$index.lock"
}

copy_index() {
    [ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE"
}

replace_index() {
    mv -f "$GIT_INDEX_FILE" "$index"
}

is_still_head() {
    now=$(git for-each-ref --format="%(HEAD)%(objectname)" "${ref:?}") && [ "$now" = "*${old:?}" ]
}

# Moves the files as `git switch` would: uncommitted edits stay, and one in the way stops it.
# A file whose new index entry comes on stdin is left alone, edited or not.
move_files() {
    git update-index -q --unmerged --refresh -z --index-info &&
        git read-tree -m -u --no-recurse-submodules "${old:?}" "${new:?}"
}

move_branch() {
    git update-ref -m "sprint: land" "${ref:?}" "${new:?}" "${old:?}"
}

# Puts back the index entries on stdin, and the files that are listed in $missing.
restore() {
    git update-index -z --index-info && git checkout-index -u -z --stdin < "${missing:?}"
}

lock
case $job in
    land) copy_index && is_still_head && move_files && replace_index && move_branch ;;
    move-files) copy_index && move_files && replace_index ;;
    restore) copy_index && restore && replace_index ;;
    *) false ;;
esac
status=$?
# A killed git may have done half its work, so the lock then stays, and the repair takes it over.
[ "$status" = "$killed" ] || rm -f "$index.lock"
exit "$status"
