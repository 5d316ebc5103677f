# Bash completion for weir. The words come from the command's own help, so they cannot go stale.

_weir() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
    elif [[ $word == -* ]]; then
        local action=()
        ((COMP_CWORD > 2)) && [[ ${COMP_WORDS[2]} != -* ]] && action=("${COMP_WORDS[2]}")
        choices=$("$1" "$command" "${action[@]}" --help 2>/dev/null |
            sed -n 's/^  \(--[a-z-]\+\).*/\1/p')
    elif ((COMP_CWORD == 2)); then
        choices=$("$1" "$command" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _weir weir
