"""`dagengine -u jdbc:hive2://...`: the command line as a client of a server, in Beeline's manner."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing, suppress

from dagengine.commands.scripts import decode_script, read_script
from dagengine.interfaces.cli.beeline.commands import FAILED, Beeline
from dagengine.interfaces.cli.beeline.output import FORMATS, Options


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-u", dest="url", required=True, help="jdbc:hive2://host:port/database, with ;ssl=true or ;auth=noSasl")
    add("-n", dest="user", default="", help="the user's name")
    add("-p", dest="password", nargs="?", default="", help="the password; without a value, it is asked for")
    add("-w", "--password-file", metavar="FILE", help="a file that holds the password")
    add("-e", dest="sql", action="append", metavar="SQL", help="statements or ! commands to run")
    add("-f", dest="file", metavar="FILE", help="a file of them")
    add("-i", dest="init", action="append", default=[], metavar="FILE", help="run this first")
    add("--outputformat", choices=FORMATS, default=Options.outputformat)
    add("--delimiterForDSV", dest="delimiterfordsv", default=Options.delimiterfordsv, metavar="CHARACTER")
    for names, text in {
        ("--showHeader",): "print the names of columns",
        ("--nullemptystring",): "print NULL as nothing",
        ("--silent", "-S"): "print no counts or timings",
        ("--force",): "go on after an error",
    }.items():
        key = names[0][2:].lower()
        add(
            *names,
            dest=key,
            nargs="?",
            const=True,
            default=getattr(Options, key),
            type=_switch,
            metavar="BOOL",
            help=text,
        )


def run(options: Namespace) -> int:
    configuration = {f"set:hiveconf:{name}": value for name, value in options.hiveconf}
    configuration |= {f"set:hivevar:{name}": value for name, value in options.hivevar}
    configuration |= {"use:database": options.database} if options.database else {}
    password = read_script(options.password_file).rstrip("\n") if options.password_file else options.password
    scripts = [*(options.sql or ()), *([read_script(options.file)] if options.file else ())]
    shown = Options(**{name: getattr(options, name) for name in vars(Options())})
    with closing(Beeline(shown, configuration)) as beeline:
        if not beeline.attempt(lambda: beeline.connect(options.url, options.user, password)):
            return FAILED
        if not scripts and not sys.stdin.isatty():
            scripts = [decode_script(sys.stdin.buffer.read())]
        succeeded = True
        for script in (*map(read_script, options.init), *scripts):
            succeeded = beeline.run_script(script) and succeeded
            if not (succeeded or shown.force):
                return FAILED
        if not scripts:
            _converse(beeline)
    return 0 if succeeded else FAILED


def _converse(beeline: Beeline) -> None:
    from dagengine.interfaces.cli.shell import new_editor
    from planner.hiveql.script import is_complete

    editor = new_editor(lambda text: is_complete(text) or text.lstrip().startswith("!"))
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                beeline.run_script(editor.prompt(f"0: {beeline.client.url}> " if beeline.client else "beeline> "))


def _switch(argument: str) -> bool:
    if argument.lower() not in ("true", "false"):
        raise ArgumentTypeError(f"expected true or false, not '{argument}'")
    return argument.lower() == "true"
