"""`onward completion`: prints the script that completes commands and flags in bash and zsh."""

import argparse

from onward.cli import COMMANDS

SCRIPT = r"""
if [ -n "${ZSH_VERSION:-}" ]; then autoload -U +X bashcompinit && bashcompinit; fi
_onward() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
    if [ "$COMP_CWORD" = 1 ]; then
        choices="@COMMANDS@"
    elif [[ $word == -* ]]; then
        local verb=
        [[ $COMP_CWORD -gt 2 && ${COMP_WORDS[2]} =~ ^[a-z]+$ ]] && verb=${COMP_WORDS[2]}
        choices=$(ONWARD_LINGER=0 onward "$command" $verb --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
    elif [[ $COMP_CWORD = 2 && $command != playbook ]]; then
        choices=$(onward "$command" --help 2>/dev/null | grep -oE -m1 '\{[a-z,]+\}' | tr '{},' '   ')
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _onward onward
"""


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="onward completion", description='Use it as: eval "$(onward completion)"')
    parser.add_argument("shell", nargs="?", choices=["bash", "zsh"], help="one script serves both")
    parser.parse_args(arguments)
    print(SCRIPT.replace("@COMMANDS@", " ".join(COMMANDS)).strip())
    return 0
