"""The scripts that the gate's commands run, with those that they call.

They are read at the base, so a change has no say in which of them count.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

import msgspec

from sprint.firing.judges.change import CommitChange
from sprint.system.debug import ignoring
from sprint.system.patterns import regex

_MAX_READ = 200  # files
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|&>|[^\s;&|()'"\\])+"""
_COMMAND = regex(rf"((?:{_WORD}[ \t]*)+)(\|(?!\|)\s*\w*|&(?!&))?")
_COMMENT = regex(r"(?m)(?:^|\s)#.*")
_SUBSTITUTION = regex(r"\$\([^()]*\)|`[^`]*`")
_SAVED_OUTPUT = regex(r"(?<![2&>])>+\s*(?!&|/dev/null|\S+\.log\b)[^\s>]")
_PAGER = regex(r"\|\s*(?:tee|tail|head|cat)$")
# Where one of these is the program, the next word is one too.
_RUNS_THE_NEXT = regex(
    r"(?:ba|z|da|k)?sh|source|\.|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|bats"
    r"|uv|poetry|pdm|pipenv|hatch|npx|pnpm|yarn|bundle|coverage|cross-env|xvfb-run|timeout|xargs"
    r"|run|exec|env|time|nice|command|if|elif|then|else|do|while|until|!|\{|\$.*|\d+[smh]?"
)
_SCRIPT_NAME = regex(r"(?:^|/)[^./]+$|\.(?:sh|bash|bats|py|[cm]?[jt]s|rb|pl|php)$")
_JUDGING_WORD = regex(r"test|check|accept|verif|valid|smoke|lint|\bci\b|e2e", re.IGNORECASE)
_SHELL_SCRIPT = regex(r"\A#!.*\b(?:ba|z|da|k)?sh\b")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "turbo", "npm-run-all", "run-s", "run-p")
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_RULE = regex(r"(?m)^([^\s:#=][^:#=\n]*)::?(?!=)([^;\n]*);?(.*(?:\n(?:\t.*|#.*|$))*)")
_VARIABLE = regex(r"(?m)^(?:export +)?(\w+) *[:?]?= *(.*)")


class SimpleCommand(NamedTuple):
    words: list[str]
    is_watched: bool  # its output is compared or saved, or it runs in the background


class _Manifest(msgspec.Struct):
    scripts: dict[str, str] = {}


def commands_in(text: str) -> Iterator[SimpleCommand]:
    """The simple commands of a shell script, without those whose output it substitutes."""
    text = _SUBSTITUTION.sub("$_", _COMMENT.sub("", text.replace("\\\n", " ")))
    for line, after in _COMMAND.findall(text):
        words = [re.sub("['\"]", "", word) for word in re.findall(_WORD, line)]
        is_piped = bool(after) and not _PAGER.match(after)
        yield SimpleCommand(words, is_piped or bool(_SAVED_OUTPUT.search(line)))


class Scripts:
    """What these command lines reach."""

    def __init__(self, change: CommitChange, lines: Iterable[str]) -> None:
        self.files: set[str] = set()
        self.makefiles: set[str] = set()
        self.package_scripts: set[str] = set()  # names in any `package.json`
        self._change = change
        self._targets: set[str] = set()
        self._texts: dict[str, str] = {}
        pending = list(lines)
        while pending:
            for command in commands_in(pending.pop()):
                pending += self._follow(command)

    def _follow(self, command: SimpleCommand) -> Iterator[str]:
        """Note what one command runs, and yield the shell text that this leads to."""
        if "for" in command.words[:2]:
            yield from (f"sh {shlex.quote(path)}" for path in self._scripts_matching(command.words))
        for word, *arguments in _programs(command.words):
            program = posixpath.basename(word)
            if program in ("make", "gmake"):
                yield from self._follow_make(arguments)
            elif program in _PACKAGE_MANAGERS or "--run" in arguments:
                yield from self._follow_package_scripts(arguments)
            elif program.endswith("sh") and "-c" in arguments:
                yield arguments[-1]
            for path in self._files_for(word):
                yield from self._follow_file(path, command, has_arguments=bool(arguments))

    def _files_for(self, word: str) -> list[str]:
        """The files that a word may name, as a path or as a Python module."""
        path = re.sub(r"^(?:.*\$[^/]*/|\.{0,2}/)+", "", word)
        module = path.replace(".", "/")
        names = (path, f"{module}.py", f"{module}/__main__.py") if path else ()
        found = (path for name in names for path in self._change.named(name))
        return [path for path in found if _SCRIPT_NAME.search(path)]

    def _scripts_matching(self, words: list[str]) -> list[str]:
        """The files that a loop goes through, if they have names like `checks/a.sh`."""
        patterns = [word.removeprefix("./") for word in words if "*" in word]
        paths = filter(_JUDGING_WORD.search, self._change.base_paths)
        return [path for path in paths if any(fnmatchcase(path, each) for each in patterns)]

    def _follow_file(
        self, path: str, command: SimpleCommand, *, has_arguments: bool
    ) -> Iterator[str]:
        """A program that is given arguments, or whose output is read, may be what is tested."""
        if path in self.files:
            return
        is_shell = path.endswith((".sh", ".bash")) or bool(_SHELL_SCRIPT.match(self._read(path)))
        is_tested = command.is_watched or (has_arguments and not is_shell)
        if _JUDGING_WORD.search(path) or not is_tested:
            self.files.add(path)
            text = self._read(path)
            yield text if is_shell else "\n".join(re.findall(r"[\w./-]+\.sh\b", text))

    def _follow_package_scripts(self, words: list[str]) -> Iterator[str]:
        words = ["test" if word == "t" else word for word in words]
        names = {f"{stage}{word}" for word in words for stage in ("", "pre", "post")}
        new, self.package_scripts = names - self.package_scripts, names | self.package_scripts
        for path in self._change.named("package.json"):
            with ignoring("npm could not read it either", ValueError, RecursionError):
                scripts = msgspec.json.decode(self._read(path), type=_Manifest).scripts
                yield from (scripts[name] for name in new & scripts.keys())

    def _follow_make(self, words: list[str]) -> Iterator[str]:
        chosen = [after for flag, after in pairwise(words) if flag == "-f"]
        for name in (*_MAKEFILES, *chosen):
            self.makefiles.update(self._change.named(name))
        self.makefiles.update(path for path in self._change.old if path.endswith(".mk"))
        wanted = {word for word in words if not re.match(r"-|\w+=", word)} or {""}
        new, self._targets = wanted - self._targets, wanted | self._targets
        for path in sorted(self.makefiles) if new else ():
            yield from _recipes(self._read(path), new)

    def _read(self, path: str) -> str:
        if path not in self._texts and len(self._texts) < _MAX_READ:
            self._texts[path] = self._change.old_text(path)
        return self._texts.get(path, "")


def _programs(words: list[str]) -> Iterator[list[str]]:
    """Each word that is run, with its arguments. In `uv run python x.py` there are three."""
    for number, word in enumerate(words):
        if re.match(r"-|\w+=", word):
            continue
        yield [word, *(each for each in words[number + 1 :] if not re.search("[<>]", each))]
        if not _RUNS_THE_NEXT.fullmatch(posixpath.basename(word)) or "--check" in words[:2]:
            return


def _recipes(makefile: str, targets: set[str]) -> Iterator[str]:
    """The shell text for these targets and their prerequisites. An empty name is the default."""
    makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    values = dict(_VARIABLE.findall(makefile)) | {"MAKE": "make"}
    expanded = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], "$_"), makefile)
    rules = [rule for rule in _RULE.findall(expanded) if not rule[0].startswith(".")]
    for number, (names, prerequisites, recipe) in enumerate(rules):
        if targets & set(names.split()) or (number == 0 and "" in targets):
            yield re.sub(r"(?m)^\s*[@+-]*", "", recipe).replace("$$", "$")
            yield f"make {prerequisites}" if prerequisites.strip() else ""
