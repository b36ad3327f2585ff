"""Print the script that completes commands and flags in bash and zsh."""

import argparse

from onward.cli import COMMANDS

# It reads each command's --help, so it fits the installed ansible-core, and a shell's start loads none of them.
SCRIPT = r"""
if [ -n "${ZSH_VERSION:-}" ]; then
    type compdef >/dev/null || { autoload -U compinit && compinit -i; }
    autoload -U bashcompinit && bashcompinit
fi
_onward_help() { ONWARD_LINGER=0 NO_COLOR=1 COLUMNS=1000 onward "$@" --help 2>/dev/null </dev/null; }
_onward() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} action= choices=
    case $command in
        workflow | handlers | user | token | credential) action=${COMP_WORDS[2]} ;;
        compare | doctor) [[ $word == --* ]] && choices=$(_onward_help playbook | _onward_flags) ;;
    esac
    if [ "$COMP_CWORD" = 1 ]; then
        choices="@COMMANDS@ --help --version"
    elif [[ $word == -* ]]; then
        choices="$choices $(_onward_help "$command" $action | _onward_flags)"
    elif [[ $COMP_CWORD = 2 && $command != playbook ]]; then
        choices=$(_onward_help "$command" | sed -nE 's/^    ([a-z]+)( .*)?$/\1/p')
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
_onward_flags() { grep -E '^  -' | sed -E 's/^  //; s/  .*//' | grep -oE -- '--[a-z][a-z-]+'; }
complete -o default -F _onward onward
"""


def main(arguments: list[str]) -> int:
    epilog = 'Put this line in ~/.bashrc or ~/.zshrc: eval "$(onward completion)"'
    parser = argparse.ArgumentParser(prog="onward completion", description=__doc__, epilog=epilog)
    parser.add_argument("shell", nargs="?", choices=["bash", "zsh"], help="one script serves both")
    parser.parse_args(arguments)
    print(SCRIPT.replace("@COMMANDS@", " ".join(COMMANDS)).strip())
    return 0
