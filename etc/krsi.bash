# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for krsi. Commands and options come from its own --help.

_krsi() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} choices
	if ((COMP_CWORD == 1)); then
		choices=$(krsi --help | awk '/^  [a-z]/ { print $1 }')
	elif [[ $word == -* ]]; then
		choices=$(krsi "$command" --help 2>/dev/null | grep -E '^  ' | grep -oE -- ' --[a-z-]+')
	elif [[ $previous == @(-u|--user|--except-user) ]]; then
		mapfile -t COMPREPLY < <(compgen -u -- "$word")
		return
	elif [[ $previous == --by ]]; then
		choices='user account profile rule'
	elif ((COMP_CWORD == 2)) && [[ $command == @(show|explain|replay|run|confine) ]]; then
		choices=$(krsi list 2>/dev/null | awk 'NR > 1 { print $1 }')
	elif ((COMP_CWORD == 3)) && [[ $command == explain ]]; then
		choices=$(krsi explain --help | sed -n 's/^Operations: //p' | tr -d ,.)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _krsi krsi
